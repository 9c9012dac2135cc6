locals {
  # Disks are in GB.
  profiles = {
    development = {
      standard_server = { type = "e2-standard-2", disk = 50 }
      server          = { type = "e2-standard-4", disk = 50 }
      compiler        = { type = "e2-standard-2", disk = 25 }
      psql            = { type = "e2-standard-8", disk = 100 }
      node            = { type = "e2-medium", disk = 25 }
    }
    production = {
      standard_server = { type = "n2-custom-12-24576", disk = 100 }
      server          = { type = "n2-custom-16-32768", disk = 185 }
      compiler        = { type = "n2-custom-6-12288", disk = 60 }
      psql            = { type = "n2-highmem-16", disk = 330 }
      node            = { type = "e2-medium", disk = 25 }
    }
  }
}
