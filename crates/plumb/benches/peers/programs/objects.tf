variable "objects" { type = number }
variable "namespace" { type = string }

provider "kubernetes" {}

resource "kubernetes_config_map_v1" "map" {
  count = var.objects
  metadata {
    name      = "map-${count.index}"
    namespace = var.namespace
  }
  data = { n = count.index }
}
