# Terraform is the one on PATH, or else a pinned one that .ci/terraform fetches into .tools.
WITH_TERRAFORM = PECDM_TERRAFORM=$$(.ci/terraform) && export PECDM_TERRAFORM CHECKPOINT_DISABLE=1 &&
# The scenarios build the program themselves, so Go's test cache cannot tell that it has changed.
GO_TEST = go test -count 1
SHELL_SCRIPTS = $(shell git ls-files '*.sh' '.ci/*' ':!:testdata/bolt-cases' ':!:testdata/pp-cases')

.PHONY: build install dist demo test test-long soak bench test-cloud test-puppet test-release lint

build:
	CGO_ENABLED=0 go build -o .tools/bin/pecdm ./cmd/pecdm

# For an ordinary user, into ~/.local/bin.
PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
install: build
	mkdir -p "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 .tools/bin/pecdm "$(DESTDIR)$(PREFIX)/bin/pecdm"

# Archives, Debian packages and checksums, in .tools/dist.
dist:
	.ci/dist $(PLATFORMS)

demo: build
	@$(WITH_TERRAFORM) PATH="$(CURDIR)/.tools/bin:$$PATH" testdata/examples/demo.sh

# Scenarios spend much of their time waiting for nodes, so there are two for each core.
PARALLEL = -parallel $$((2 * $$(getconf _NPROCESSORS_ONLN)))

# The race detector needs a C compiler. Whole deployments, scrypt and one long property test run without it, to save minutes.
UNRACED = ^(TestLocal|TestStories|TestCrash|TestParamsFile|TestSecretsAreSealed|TestAnswersNeverRest)
test:
	$(WITH_TERRAFORM) $(GO_TEST) $$([ "$$(go env CGO_ENABLED)" = 1 ] && echo -race) $(PARALLEL) -timeout 30m ./... -skip '$(UNRACED)' && \
	$(GO_TEST) $(PARALLEL) -timeout 30m ./cmd/pecdm ./cmd/pecdm/internal/store ./runner/expr -run '$(UNRACED)'

# PE's architectures and upgrades, the commands in the manual and the help, and runs that the release began.
test-long:
	$(WITH_TERRAFORM) $(GO_TEST) -tags long -timeout 60m ./cmd/pecdm -run '^(TestPE|TestRecoverySweep|TestManualsCommandsRun|TestEveryCommand|TestBucket|TestReleased)'

# Every kill point of a provision, a destroy, a backup, a restore and a failover, then random kills, and many more cases for the engine's model.
soak:
	$(WITH_TERRAFORM) PECDM_SOAK_KILLS=$(or $(KILLS),500) PECDM_SOAK_SEED=$(or $(SEED),1) $(GO_TEST) $(PARALLEL) -tags long -v -timeout 3h ./cmd/pecdm -run '$(or $(RUN),TestCrash|TestRecoverySweep)'
	$(GO_TEST) -timeout 1h ./runner -run TestModel -rapid.checks 10000 -rapid.seed $(or $(SEED),1)

# pecdm beside its peers, on this machine's sshd, which takes root. Ansible is the one on PATH, or else conda-forge's.
bench:
	command -v ansible-playbook || [ -x .tools/ansible/bin/ansible-playbook ] || ! command -v micromamba || \
	micromamba create --quiet --yes --prefix "$(CURDIR)/.tools/ansible" --channel conda-forge ansible-core=2.20.3
	$(WITH_TERRAFORM) CGO_ENABLED=0 PATH="$$PATH:$(CURDIR)/.tools/ansible/bin" \
	$(GO_TEST) -p 1 -timeout 1h -run '^$$' -benchtime 1x -bench '$(or $(RUN),.)' ./cmd/pecdm ./runner/journal
	if echo BenchmarkSharedState | grep -Eq '$(or $(RUN),.)'; then PECDM_CLOUD_TOOLS=$$(.ci/cloud-tools) && export PECDM_CLOUD_TOOLS && \
	CGO_ENABLED=0 .ci/offline $(GO_TEST) -tags cloud -timeout 1h -run '^$$' -benchtime 1x -bench SharedState ./cmd/pecdm; fi

# The real cloud providers, against an emulator and mocks, with no route out.
# Then the local scenarios again, on OpenTofu.
test-cloud:
	export PECDM_CLOUD_TOOLS=$$(.ci/cloud-tools) CHECKPOINT_DISABLE=1 && go vet -tags cloud ./cmd/pecdm && \
	.ci/offline $(GO_TEST) -tags cloud -timeout 80m ./cmd/pecdm -run '$(or $(RUN),TestCloud)' && \
	{ [ -n '$(RUN)' ] || PECDM_TERRAFORM=$$PECDM_CLOUD_TOOLS/bin/tofu .ci/offline $(GO_TEST) -timeout 30m ./cmd/pecdm -run 'TestLocal|TestPlans/terraform'; }

# Real Puppet on full nodes, as root. The cases share the deployment that the first one builds: CASES=24 runs 1, 2 and 4.
test-puppet:
	$(WITH_TERRAFORM) $(GO_TEST) -tags puppet -v -timeout 80m ./cmd/pecdm -run 'TestPuppet/[01$(or $(CASES),2-9)]_'

# What users install, run as an ordinary user with the checkout gone. It tests the last commit, and takes root.
test-release:
	$(WITH_TERRAFORM) .ci/try-release

lint:
	go build ./... && go vet ./... && GOOS=darwin go vet ./cmd/pecdm
	golangci-lint run ./...
	.ci/apidiff
	shellcheck $(SHELL_SCRIPTS)
	$(WITH_TERRAFORM) "$$PECDM_TERRAFORM" fmt -check -recursive plans testdata
