package adopt

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"pecdm/runner/value"
)

// certnamesParameter is adopt's own, and says how the original named machines on AWS.
const certnamesParameter = "certnames"

// cloud is all that differs between one of the original's modules and the next.
type cloud struct {
	name, machineType, sizeAttribute string
	// balancer is the load balancer's resource.
	balancer string
	// profiles maps the primary's size to the cluster_profile that gives it.
	profiles map[string]string
	// fixed lists the variables, beyond those of every cloud, that cannot change.
	fixed    []string
	recover  func(r *Recovery, given *value.Hash) error
	certname func(r *Recovery, machine *value.Hash) string
}

func clouds() []cloud {
	return []cloud{{
		name: "aws", machineType: "aws_instance", sizeAttribute: "instance_type", balancer: "aws_lb.pe_compiler_service",
		profiles: map[string]string{"t3.large": "development", "t3.xlarge": "development", "c5.4xlarge": "production"},
		recover:  recoverAWS,
		certname: func(r *Recovery, machine *value.Hash) string {
			if domain := r.settings.Text("certname_domain"); domain != "" {
				return machine.Hash("tags").Text("Name") + "." + domain
			}
			return machine.Text("private_dns")
		},
	}, {
		name: "google", machineType: "google_compute_instance", sizeAttribute: "machine_type", balancer: "google_compute_forwarding_rule.pe_compiler_lb",
		profiles: map[string]string{"e2-standard-2": "development", "e2-standard-4": "development", "n2-custom-12-24576": "production", "n2-custom-16-32768": "production"},
		fixed:    []string{"ssh_user"},
		recover:  recoverGoogle,
		certname: func(_ *Recovery, machine *value.Hash) string { return machine.Hash("metadata").Text("internalDNS") },
	}, {
		name: "azure", machineType: "azurerm_linux_virtual_machine", sizeAttribute: "size", balancer: "azurerm_lb.pe_compiler_lb",
		fixed:    []string{"ssh_user"},
		recover:  recoverAzure,
		certname: func(_ *Recovery, machine *value.Hash) string { return machine.Hash("tags").Text("internalDNS") },
	}}
}

var (
	awsARN      = regexp.MustCompile(`^arn:[^:]+:ec2:([^:]+):(\d+):`)
	googleZone  = regexp.MustCompile(`([a-z0-9-]+)-[a-z]$`)
	googleImage = regexp.MustCompile(`projects/([^/]+)/global/images/(?:family/)?([^/]+)$`)
	azureID     = regexp.MustCompile(`(?i)^/subscriptions/([^/]+)/`)
	// oldAWSProvider matches the pin that the module had until October 2023.
	oldAWSProvider = regexp.MustCompile(`^\D*[0-4]\.`)
)

// everyNetwork is the range that the original allows on AWS and Google Cloud unasked.
const everyNetwork = "10.128.0.0/9"

func recoverAWS(r *Recovery, given *value.Hash) error {
	s, primary := r.original.state, r.primary()
	if match := awsARN.FindStringSubmatch(primary.Text("arn")); match != nil {
		r.fact("cloud_region", match[1])
		r.Account = match[2]
	}
	pair := s.first(instances, "aws_key_pair.pe_adm")
	r.keyText = pair.Text("public_key")
	// The key pair has exactly the module's tags; others tend to add theirs to machines.
	tags := pair.Hash("tags_all").Merge(pair.Hash("tags"))
	r.fact("project", tags.Text("project"))
	r.tags(tags)

	if lookup := s.first(instances, "data.aws_ami.ami"); lookup != nil {
		parts := texts(lookup.Get("owners"))
		for _, name := range []string{"name", "product-code"} {
			for _, filter := range blocks(lookup, "filter") {
				if filter.Text("name") == name {
					parts = append(parts, texts(filter.Get("values"))...)
				}
			}
		}
		r.fact("instance_image", strings.Join(parts, "/"))
	}
	r.settings.Set("ami", value.String(primary.Text("ami")))

	r.facts.Set("subnet", nil)
	if existing := s.all(networking, "data.aws_subnet.existing"); len(existing) > 0 {
		r.facts.Set("subnet", value.Strings(column(existing, "id")))
	}
	r.settings.Set("zones", value.Strings(column(s.all(networking, "aws_subnet.pe_subnet"), "availability_zone")))
	if group := s.first(networking, "aws_security_group.pe_sg"); group != nil {
		var ranges []string
		for _, rule := range blocks(group, "ingress") {
			// A narrower rule is not the module's, and must not be widened to every port.
			if rule.Text("protocol") == "-1" {
				ranges = append(ranges, texts(rule.Get("cidr_blocks"))...)
			}
		}
		r.firewall(ranges, everyNetwork, s.first(networking, "aws_vpc.pe").Text("cidr_block"), s.first(networking, "data.aws_vpc.existing").Text("cidr_block"))
	}
	if balancer := s.first(loadBalancer, r.original.cloud.balancer); balancer != nil {
		r.balancerMode(value.Truthy(balancer.Get("internal")))
	}
	return r.awsNames(value.Text(given.Get(certnamesParameter)))
}

// awsNames settles the certnames. The internalDNS tag differs from the private
// DNS name only with domain_name, and the original went by it until October 2023.
func (r *Recovery) awsNames(chosen string) error {
	primary := r.primary()
	tag := primary.Hash("tags").Text("internalDNS")
	for _, o := range r.original.state.all(instances, "aws_ec2_tag.internalDNS") {
		if o.Text("resource_id") == primary.Text("id") {
			tag = o.Text("value")
		}
	}
	domain := domainOf(tag, primary.Hash("tags").Text("Name"))
	r.factOrNone("domain_name", domain)
	if chosen == "" && domain != "" {
		other := "internalDNS"
		chosen = "private_dns"
		if oldAWSProvider.MatchString(r.original.code.ProviderVersions["hashicorp/aws"]) {
			chosen, other = other, chosen
		}
		r.warn("by the age of its module, the original took certnames from %s; if 'puppet config print certname' on the primary disagrees, adopt with %s=%s",
			chosen, certnamesParameter, other)
	}
	switch chosen {
	case "", "private_dns":
		r.settings.Set("certname_domain", value.String(""))
	case "internalDNS":
		r.settings.Set("certname_domain", value.String(domain))
	default:
		return fmt.Errorf("%s must be private_dns or internalDNS, not '%s'", certnamesParameter, chosen)
	}
	return nil
}

func recoverGoogle(r *Recovery, _ *value.Hash) error {
	s, primary := r.original.state, r.primary()
	r.Account = primary.Text("project")
	r.fact("project", r.Account)
	if match := googleZone.FindStringSubmatch(primary.Text("zone")); match != nil {
		r.fact("cloud_region", match[1])
	}
	metadata := primary.Hash("metadata")
	user, key, _ := strings.Cut(metadata.Text("ssh-keys"), ":")
	r.fact("ssh_user", user)
	r.keyText = key
	own := []string{"ssh-keys", "internalDNS"}
	if metadata.Text("VmDnsSetting") == "ZonalPreferred" {
		own = append(own, "VmDnsSetting")
	}
	r.extras.Set("metadata", metadata.Without(own...)).Set("labels", primary.Hash("labels").Merge(nil))
	r.domain(metadata.Text("internalDNS"), ".c."+r.Account+".internal")

	// State has the image that a family led to, so the family cannot be proved.
	if match := googleImage.FindStringSubmatch(block(primary, "boot_disk", "initialize_params").Text("image")); match != nil {
		r.guesses.Set("instance_image", value.String(match[1]+"/"+match[2]))
	}
	existing := s.first(root, "data.google_compute_subnetwork.existing")
	r.factOrNone("subnet", existing.Text("name"))
	r.facts.Set("subnet_project", nil)
	// The module leaves out the public address exactly when subnet_project is given.
	if existing != nil && block(primary, "network_interface", "access_config") == nil {
		r.fact("subnet_project", existing.Text("project"))
		r.guesses.Set("ssh_ip_mode", value.String("private"))
	}
	if rule := s.first(networking, "google_compute_firewall.pe_default"); rule != nil {
		r.firewall(texts(rule.Get("source_ranges")), everyNetwork, "35.191.0.0/16", "130.211.0.0/22")
	}
	if rule := s.first(loadBalancer, r.original.cloud.balancer); rule != nil {
		r.balancerMode(rule.Text("load_balancing_scheme") != "EXTERNAL")
	}
	return nil
}

func recoverAzure(r *Recovery, _ *value.Hash) error {
	s, primary := r.original.state, r.primary()
	if s.count(instances, "azurerm_windows_virtual_machine.windows_node") > 0 {
		return errors.New("it has Windows agents, which pecdm does not support; remove them with the original first")
	}
	if match := azureID.FindStringSubmatch(primary.Text("id")); match != nil {
		r.Account = match[1]
	}
	group := s.first(root, "azurerm_resource_group.resource_group")
	r.fact("project", group.Text("name"))
	r.fact("cloud_region", primary.Text("location"))
	r.fact("ssh_user", primary.Text("admin_username"))
	r.keyText = s.first(instances, "azurerm_ssh_public_key.pe_adm").Text("public_key")
	r.tags(group.Hash("tags"))
	r.domain(primary.Hash("tags").Text("internalDNS"), "."+s.first(instances, "azurerm_network_interface.server_nic").Text("internal_domain_name_suffix"))

	image := primary.Text("source_image_id")
	if image == "" {
		image = joined(block(primary, "source_image_reference"), "publisher", "offer", "sku", "version")
	}
	if image != "" {
		// No plan must be said too, or the module uses that of its default image.
		r.facts.Set("instance_image", value.NewHash().Set("instance_image", value.String(image)).
			Set("image_plan", value.String(joined(block(primary, "plan"), "name", "product", "publisher"))))
	}
	r.firewall(texts(s.first(networking, "azurerm_network_security_rule.pe_ingressrule").Get("source_address_prefixes")))
	return nil
}

// tags records the user's, which are those that the module did not add.
func (r *Recovery) tags(all *value.Hash) {
	for name, added := range map[string]string{"project": r.facts.Text("project"), "description": "PEADM Deployed Puppet Enterprise"} {
		if all.Text(name) == added {
			all = all.Without(name)
		}
	}
	r.extras.Set("tags", all)
}

func (r *Recovery) balancerMode(private bool) {
	if r.fact("lb_ip_mode", "public"); private {
		r.fact("lb_ip_mode", "private")
	}
}

// domain records domain_name, which was not given if the certname ends as the cloud's own names do.
func (r *Recovery) domain(certname, cloudSuffix string) {
	if r.facts.Set("domain_name", nil); !strings.HasSuffix(certname, cloudSuffix) {
		r.fact("domain_name", domainOf(certname, r.primary().Text("name")))
	}
}

func domainOf(certname, machine string) string {
	if domain, ok := strings.CutPrefix(certname, machine+"."); ok {
		return domain
	}
	return ""
}

func joined(attributes *value.Hash, names ...string) string {
	if attributes == nil {
		return ""
	}
	parts := make([]string, len(names))
	for i, name := range names {
		parts[i] = attributes.Text(name)
	}
	return strings.Join(parts, ":")
}
