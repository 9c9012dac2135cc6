# The four resources differ only in their kind.
#
# A stopped machine reads as having no public address, and a certname must
# outlive a change of domain_name: hence those two in ignore_changes. An import
# reads volume_tags as the root disk's own tags too, and would then remove them.

resource "aws_instance" "server" {
  count = local.counts.server

  ami                         = local.ami
  instance_type               = local.sizes.server[count.index].type
  key_name                    = aws_key_pair.pe.key_name
  subnet_id                   = element(local.subnets, count.index).id
  associate_public_ip_address = element(local.subnets, count.index).public_override
  vpc_security_group_ids      = [aws_security_group.pe.id]
  tags                        = local.machine_tags["server-${count.index}"]
  volume_tags                 = merge(local.tags, { Name = local.names.server[count.index] })

  root_block_device {
    volume_size           = local.sizes.server[count.index].disk
    volume_type           = "gp3"
    encrypted             = true
    delete_on_termination = true
  }

  metadata_options {
    http_endpoint = "enabled"
    http_tokens   = "required"
  }

  lifecycle {
    ignore_changes       = [ami, associate_public_ip_address, tags["internalDNS"], root_block_device[0].tags]
    replace_triggered_by = [terraform_data.launch]

    postcondition {
      condition     = var.destroy || self.ami != local.no_ami
      error_message = local.no_ami_message
    }
  }

  depends_on = [aws_route.machines, aws_route_table_association.machines]
}

resource "aws_instance" "psql" {
  count = local.counts.psql

  ami                         = local.ami
  instance_type               = local.sizes.psql[count.index].type
  key_name                    = aws_key_pair.pe.key_name
  subnet_id                   = element(local.subnets, count.index).id
  associate_public_ip_address = element(local.subnets, count.index).public_override
  vpc_security_group_ids      = [aws_security_group.pe.id]
  tags                        = local.machine_tags["psql-${count.index}"]
  volume_tags                 = merge(local.tags, { Name = local.names.psql[count.index] })

  root_block_device {
    volume_size           = local.sizes.psql[count.index].disk
    volume_type           = "gp3"
    encrypted             = true
    delete_on_termination = true
  }

  metadata_options {
    http_endpoint = "enabled"
    http_tokens   = "required"
  }

  lifecycle {
    ignore_changes       = [ami, associate_public_ip_address, tags["internalDNS"], root_block_device[0].tags]
    replace_triggered_by = [terraform_data.launch]

    postcondition {
      condition     = var.destroy || self.ami != local.no_ami
      error_message = local.no_ami_message
    }
  }

  depends_on = [aws_route.machines, aws_route_table_association.machines]
}

resource "aws_instance" "compiler" {
  count = local.counts.compiler

  ami                         = local.ami
  instance_type               = local.sizes.compiler[count.index].type
  key_name                    = aws_key_pair.pe.key_name
  subnet_id                   = element(local.subnets, count.index).id
  associate_public_ip_address = element(local.subnets, count.index).public_override
  vpc_security_group_ids      = [aws_security_group.pe.id]
  tags                        = local.machine_tags["compiler-${count.index}"]
  volume_tags                 = merge(local.tags, { Name = local.names.compiler[count.index] })

  root_block_device {
    volume_size           = local.sizes.compiler[count.index].disk
    volume_type           = "gp3"
    encrypted             = true
    delete_on_termination = true
  }

  metadata_options {
    http_endpoint = "enabled"
    http_tokens   = "required"
  }

  lifecycle {
    ignore_changes       = [ami, associate_public_ip_address, tags["internalDNS"], root_block_device[0].tags]
    replace_triggered_by = [terraform_data.launch]

    postcondition {
      condition     = var.destroy || self.ami != local.no_ami
      error_message = local.no_ami_message
    }
  }

  depends_on = [aws_route.machines, aws_route_table_association.machines]
}

resource "aws_instance" "node" {
  count = local.counts.node

  ami                         = local.ami
  instance_type               = local.sizes.node[count.index].type
  key_name                    = aws_key_pair.pe.key_name
  subnet_id                   = element(local.subnets, count.index).id
  associate_public_ip_address = element(local.subnets, count.index).public_override
  vpc_security_group_ids      = [aws_security_group.pe.id]
  tags                        = local.machine_tags["node-${count.index}"]
  volume_tags                 = merge(local.tags, { Name = local.names.node[count.index] })

  root_block_device {
    volume_size           = local.sizes.node[count.index].disk
    volume_type           = "gp3"
    encrypted             = true
    delete_on_termination = true
  }

  metadata_options {
    http_endpoint = "enabled"
    http_tokens   = "required"
  }

  lifecycle {
    ignore_changes       = [ami, associate_public_ip_address, tags["internalDNS"], root_block_device[0].tags]
    replace_triggered_by = [terraform_data.launch]

    postcondition {
      condition     = var.destroy || self.ami != local.no_ami
      error_message = local.no_ami_message
    }
  }

  depends_on = [aws_route.machines, aws_route_table_association.machines]
}
