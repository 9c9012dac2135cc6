# Terraform is the one on PATH, or else a pinned one that .ci/terraform fetches into .tools.
WITH_TERRAFORM = PECDM_TERRAFORM=$$(.ci/terraform) && export PECDM_TERRAFORM CHECKPOINT_DISABLE=1 &&
# The scenarios build the program themselves, so Go's test cache cannot tell that it has changed.
# Vetting is left to lint.
GO_TEST = go test -count 1 -vet=off
SHELL_SCRIPTS = $(shell git ls-files '*.sh' '.ci/*' ':!:testdata/bolt-cases' ':!:testdata/pp-cases')

.PHONY: build install dist demo test test-race test-long soak bench test-cloud test-puppet test-release lint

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

# Puppet takes seconds to start, so the tests that start it many times are left to test-long.
PUPPET_TESTS = ^Test(ABlockGets|BlocksFail|AnOrdinaryUserApplies|ResourcesAreApplied|APlanGetsTheAnswersThatPuppet)
PUPPET_SCENARIOS = ^TestPlans$$/^pp_apply$$|^TestBoltGivesTheSameAnswersInThePuppetLanguage$$/^pp::applying$$

test:
	$(WITH_TERRAFORM) $(GO_TEST) $(PARALLEL) -timeout 30m ./... -skip '$(PUPPET_TESTS)|$(PUPPET_SCENARIOS)'

# The race detector, which needs a C compiler, where work goes on side by side. With -short, property tests try a fifth of their cases.
RACED_PACKAGES = ./cmd/pecdm/internal/... ./runner ./runner/internal/... ./runner/journal ./runner/secret \
	./tasks/inventory ./tasks/project ./tasks/remote/... ./tasks/sshtest ./tasks/terraform/... ./tasks/transport/...
# The time of these goes to scrypt or to Puppet.
UNRACED_TESTS = ^TestSecretsAreSealed|$(PUPPET_TESTS)
RACED_PLANS = changing_targets|checks|controls|forward|logs|pp_blocks|pp_resume|receipts|resume|secrets|terraform_outlives|watch
RACED_TESTS = ^TestPlans$$/^($(RACED_PLANS))$$|^Test(SSH|Terminal|BoltGivesTheSameAnswersIn|EvalLeavesShared|Node$$|StandIn$$)
test-race:
	$(WITH_TERRAFORM) $(GO_TEST) -race -short $(PARALLEL) -timeout 30m $(RACED_PACKAGES) -skip '$(UNRACED_TESTS)' && \
	$(GO_TEST) -race $(PARALLEL) -timeout 30m ./cmd/pecdm ./runner/expr ./tasks/sandbox -run '$(RACED_TESTS)' -skip '$(PUPPET_SCENARIOS)'

# test-long and test-cloud leave out some slow scenarios that have a near twin, and -short makes the sweep of
# the store's faults a sample. ALL=1 runs everything.
leave_out = $(if $(ALL)$(RUN),,-short -skip '$(1)')

# PE's architectures and upgrades, runs that die, the commands in the manual and the help, runs that the release began,
# and Puppet code.
PE_TWINS = ^TestPE$$/^(xlarge|failover_xlarge)$$
LONG_TESTS = ^(TestPE|TestStories|TestCrashSweep$$|TestRecoverySweep|TestManualsCommandsRun|TestEveryCommand|TestBucket|TestReleased)
test-long:
	$(WITH_TERRAFORM) $(GO_TEST) $(PARALLEL) -tags long -timeout 60m ./cmd/pecdm ./cmd/pecdm/internal/hiera ./tasks/remote \
	$(call leave_out,$(PE_TWINS)) -run '$(LONG_TESTS)|$(PUPPET_TESTS)|$(PUPPET_SCENARIOS)'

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
# Then the local scenarios that depend most on Terraform again, on OpenTofu.
AWS_TWINS = ^TestCloudAWS$$/^(replica_first|sizes_kept|stop_and_start|story_1_stop_and_start|xlarge)$$
ON_TOFU = $(if $(ALL),TestLocal$$,TestLocal$$/^(lifecycle|newer_module|own_terraform|replaced|stop_staged)$$)|TestPlans/terraform
# 'go list' fetches the modules while there is still a network.
test-cloud:
	PECDM_CLOUD_TOOLS=$$(.ci/cloud-tools) && export PECDM_CLOUD_TOOLS CHECKPOINT_DISABLE=1 && \
	go list -deps -test -tags cloud ./cmd/pecdm >/dev/null && \
	.ci/offline $(GO_TEST) $(PARALLEL) -tags cloud -timeout 80m ./cmd/pecdm -run '$(or $(RUN),TestCloud)' $(call leave_out,$(AWS_TWINS)) && \
	{ [ -n '$(RUN)' ] || PECDM_TERRAFORM=$$PECDM_CLOUD_TOOLS/env/bin/tofu \
	.ci/offline $(GO_TEST) $(PARALLEL) -timeout 30m ./cmd/pecdm -run '$(ON_TOFU)'; }

# Real Puppet on full nodes, as root. The cases share the deployment that the first one builds: CASES=24 runs 1, 2 and 4.
test-puppet:
	$(WITH_TERRAFORM) $(GO_TEST) -tags puppet -v -timeout 80m ./cmd/pecdm -run 'TestPuppet/[01$(or $(CASES),2-9)]_'

# What users install, run as an ordinary user with the checkout gone. It tests the last commit, and takes root.
test-release:
	$(WITH_TERRAFORM) .ci/try-release

# For macOS the code is only checked, so it need not be optimised.
lint:
	go build ./... && go vet ./... && GOOS=darwin go vet -gcflags='all=-N -l' ./cmd/pecdm
	golangci-lint run ./...
	.ci/apidiff
	shellcheck $(SHELL_SCRIPTS)
	$(WITH_TERRAFORM) "$$PECDM_TERRAFORM" fmt -check -recursive plans testdata
