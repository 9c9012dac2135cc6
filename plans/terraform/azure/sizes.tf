locals {
  # Disks are in GB.
  profiles = {
    development = {
      standard_server = { type = "Standard_D2s_v5", disk = 50 }
      server          = { type = "Standard_D4s_v5", disk = 50 }
      compiler        = { type = "Standard_D2s_v5", disk = 30 }
      psql            = { type = "Standard_D8s_v5", disk = 100 }
      node            = { type = "Standard_D2s_v5", disk = 30 }
    }
    production = {
      standard_server = { type = "Standard_D16ls_v5", disk = 100 }
      server          = { type = "Standard_D16ls_v5", disk = 185 }
      compiler        = { type = "Standard_D8ls_v5", disk = 60 }
      psql            = { type = "Standard_E16s_v5", disk = 330 }
      node            = { type = "Standard_D2s_v5", disk = 30 }
    }
  }
}
