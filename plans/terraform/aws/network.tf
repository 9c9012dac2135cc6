locals {
  own_network = length(var.subnet) == 0
  cidr        = "10.138.0.0/16"

  # The primary and its database are in one zone, the replica and its in the other.
  zone_count = local.own_network ? 2 : 0

  # Private machines get out through NAT. That, and a public load balancer, sit in edge subnets.
  nat_count  = local.own_network && !local.public ? 1 : 0
  edge_count = local.nat_count * local.zone_count

  vpc_id = local.own_network ? one(aws_vpc.pe[*].id) : one(data.aws_vpc.existing[*].id)

  # public_override is null where the subnet already does what ssh_ip_mode asks.
  subnets = concat(
    [for i in range(local.zone_count) : { id = aws_subnet.machines[i].id, public_override = null }],
    [for id in var.subnet : {
      id              = id
      public_override = try(data.aws_subnet.existing[id].map_public_ip_on_launch, local.public) == local.public ? null : local.public
    }],
  )
}

data "aws_subnet" "existing" {
  for_each = toset(var.destroy ? [] : var.subnet)

  id = each.key
}

data "aws_vpc" "existing" {
  count = local.own_network || var.destroy ? 0 : 1

  id = data.aws_subnet.existing[var.subnet[0]].vpc_id

  lifecycle {
    postcondition {
      condition     = alltrue([for subnet in data.aws_subnet.existing : subnet.vpc_id == self.id])
      error_message = "The subnets must all be in one VPC."
    }

    postcondition {
      condition     = var.domain_name != null || (self.enable_dns_support && self.enable_dns_hostnames)
      error_message = "The machines' names would not resolve in ${self.id}. Turn on its DNS resolution and DNS hostnames, or set domain_name."
    }
  }
}

data "aws_availability_zones" "region" {
  count = local.own_network && !var.destroy ? 1 : 0

  filter {
    name   = "zone-type"
    values = ["availability-zone"]
  }
}

data "aws_ec2_instance_type_offerings" "sizes" {
  for_each = toset([for size in flatten(values(local.sizes)) : size.type if !var.destroy])

  location_type = "availability-zone"

  filter {
    name   = "instance-type"
    values = [each.key]
  }

  # The provider stops a machine before it tries the new type, and leaves it off if that is refused.
  lifecycle {
    postcondition {
      condition     = length(self.locations) > 0
      error_message = "${var.region} does not offer the machine type ${each.key}. Give one that it has in the parameter sizes."
    }
  }
}

# Chosen once, so that zones that come and go move no machine.
resource "terraform_data" "zones" {
  count = local.own_network ? 1 : 0

  input = sort([
    for zone in flatten(data.aws_availability_zones.region[*].names) : zone
    if alltrue([for offered in data.aws_ec2_instance_type_offerings.sizes : contains(offered.locations, zone)])
  ])

  lifecycle {
    ignore_changes = [input]

    postcondition {
      condition     = var.destroy || length(self.input) >= local.zone_count
      error_message = "Fewer than two zones of ${var.region} offer ${join(" and ", keys(data.aws_ec2_instance_type_offerings.sizes))}. Choose another region, cluster_profile or sizes, or give a subnet."
    }
  }
}

resource "aws_vpc" "pe" {
  count = local.own_network ? 1 : 0

  cidr_block           = local.cidr
  enable_dns_support   = true
  enable_dns_hostnames = true
  tags                 = local.named_tags
}

resource "aws_internet_gateway" "pe" {
  count = local.own_network ? 1 : 0

  vpc_id = local.vpc_id
  tags   = local.named_tags
}

resource "aws_subnet" "machines" {
  count = local.zone_count

  vpc_id                  = local.vpc_id
  availability_zone       = var.destroy ? null : terraform_data.zones[0].input[count.index]
  cidr_block              = cidrsubnet(local.cidr, 8, count.index)
  map_public_ip_on_launch = local.public
  tags                    = merge(local.tags, { Name = "${local.prefix}-${count.index}" })
}

resource "aws_route_table" "machines" {
  count = local.own_network ? 1 : 0

  vpc_id = local.vpc_id
  tags   = local.named_tags
}

resource "aws_route" "machines" {
  count = local.own_network ? 1 : 0

  route_table_id         = aws_route_table.machines[0].id
  destination_cidr_block = "0.0.0.0/0"
  gateway_id             = local.public ? aws_internet_gateway.pe[0].id : null
  nat_gateway_id         = one(aws_nat_gateway.pe[*].id)
}

resource "aws_route_table_association" "machines" {
  count = local.zone_count

  subnet_id      = aws_subnet.machines[count.index].id
  route_table_id = aws_route_table.machines[0].id
}

resource "aws_subnet" "edge" {
  count = local.edge_count

  vpc_id            = local.vpc_id
  availability_zone = aws_subnet.machines[count.index].availability_zone
  cidr_block        = cidrsubnet(local.cidr, 8, 128 + count.index)
  tags              = merge(local.tags, { Name = "${local.prefix}-edge-${count.index}" })
}

resource "aws_route_table" "edge" {
  count = local.nat_count

  vpc_id = local.vpc_id
  tags   = merge(local.tags, { Name = "${local.prefix}-edge" })
}

resource "aws_route" "edge" {
  count = local.nat_count

  route_table_id         = aws_route_table.edge[0].id
  destination_cidr_block = "0.0.0.0/0"
  gateway_id             = aws_internet_gateway.pe[0].id
}

resource "aws_route_table_association" "edge" {
  count = local.edge_count

  subnet_id      = aws_subnet.edge[count.index].id
  route_table_id = aws_route_table.edge[0].id
}

resource "aws_eip" "nat" {
  count = local.nat_count

  domain = "vpc"
  tags   = local.named_tags
}

resource "aws_nat_gateway" "pe" {
  count = local.nat_count

  allocation_id = aws_eip.nat[0].id
  subnet_id     = aws_subnet.edge[0].id
  tags          = local.named_tags

  depends_on = [aws_route.edge, aws_route_table_association.edge]
}
