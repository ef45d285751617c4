terraform {
  required_providers {
    kubernetes = {
      source  = "hashicorp/kubernetes"
      version = "~> 3.1"
    }
  }
}

# The provider finds the cluster by KUBE_CONFIG_PATH, so a later runner uses its own credentials.
resource "kubernetes_namespace_v1" "preview" {
  metadata {
    name = "shop-${terraform.workspace}"
  }
}

output "namespace" { value = kubernetes_namespace_v1.preview.metadata[0].name }
