variable "namespace" { type = string }
variable "out" { type = string }

resource "local_file" "size" {
  filename = "${var.out}/size"
  content  = "small"
}

resource "terraform_data" "database" {
  triggers_replace = "first"
}

output "namespace" { value = var.namespace }
output "database" { value = terraform_data.database.id }
output "password" {
  value     = "hunter2-of-the-database"
  sensitive = true
}
