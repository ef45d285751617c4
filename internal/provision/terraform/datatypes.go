package terraform

import (
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/ledger"
)

// dataTypes are the resource types whose deletion loses data. docs/rollback.md lists them.
var dataTypes = map[string][]string{
	"databases": {
		"aws_db_instance", "aws_rds_cluster", "aws_rds_global_cluster", "aws_db_snapshot", "aws_db_cluster_snapshot", "aws_dynamodb_table",
		"aws_docdb_cluster", "aws_neptune_cluster", "aws_redshift_cluster", "aws_redshiftserverless_namespace", "aws_keyspaces_table",
		"aws_elasticache_cluster", "aws_elasticache_replication_group", "aws_elasticache_serverless_cache", "aws_memorydb_cluster",
		"aws_opensearch_domain", "aws_elasticsearch_domain", "aws_timestreamwrite_table", "aws_cognito_user_pool",
		"azurerm_mssql_server", "azurerm_mssql_database", "azurerm_mssql_managed_instance", "azurerm_postgresql_server", "azurerm_postgresql_database",
		"azurerm_postgresql_flexible_server", "azurerm_postgresql_flexible_server_database", "azurerm_mysql_flexible_server", "azurerm_mysql_flexible_database",
		"azurerm_cosmosdb_account", "azurerm_cosmosdb_sql_database", "azurerm_cosmosdb_sql_container", "azurerm_cosmosdb_mongo_database", "azurerm_redis_cache",
		"google_sql_database_instance", "google_sql_database", "google_spanner_instance", "google_spanner_database", "google_bigtable_instance",
		"google_bigtable_table", "google_bigquery_dataset", "google_bigquery_table", "google_firestore_database", "google_alloydb_cluster", "google_redis_instance",
		"postgresql_database", "postgresql_schema", "mysql_database", "mongodbatlas_cluster", "mongodbatlas_advanced_cluster", "snowflake_database",
		"digitalocean_database_cluster",
	},
	"buckets": {
		"aws_s3_bucket", "aws_s3_directory_bucket", "aws_glacier_vault", "aws_backup_vault", "aws_ecr_repository",
		"azurerm_storage_account", "azurerm_storage_container", "azurerm_storage_table", "azurerm_container_registry", "azurerm_recovery_services_vault",
		"google_storage_bucket", "google_artifact_registry_repository", "cloudflare_r2_bucket", "digitalocean_spaces_bucket",
	},
	"volumes": {
		"aws_ebs_volume", "aws_ebs_snapshot", "aws_efs_file_system", "aws_fsx_lustre_file_system", "aws_fsx_windows_file_system",
		"aws_fsx_ontap_file_system", "aws_fsx_openzfs_file_system", "azurerm_managed_disk", "azurerm_storage_share", "azurerm_netapp_volume",
		"google_compute_disk", "google_compute_region_disk", "google_filestore_instance", "kubernetes_persistent_volume", "kubernetes_persistent_volume_claim",
		"docker_volume", "digitalocean_volume", "hcloud_volume",
	},
	"queues": {
		"aws_sqs_queue", "aws_kinesis_stream", "aws_msk_cluster", "aws_mq_broker", "azurerm_servicebus_namespace", "azurerm_servicebus_queue",
		"azurerm_servicebus_topic", "azurerm_eventhub_namespace", "azurerm_eventhub", "azurerm_storage_queue",
		"google_pubsub_topic", "google_pubsub_subscription", "google_cloud_tasks_queue", "kafka_topic",
	},
	"keys": {
		"aws_kms_key", "aws_kms_external_key", "aws_kms_replica_key", "aws_secretsmanager_secret", "azurerm_key_vault", "azurerm_key_vault_key",
		"google_kms_crypto_key", "google_secret_manager_secret", "vault_mount",
	},
	"Kubernetes clusters": {"aws_eks_cluster", "azurerm_kubernetes_cluster", "google_container_cluster", "digitalocean_kubernetes_cluster"},
	"resource groups":     {"azurerm_resource_group", "google_project"},
	"nested stacks": {
		"aws_cloudformation_stack", "aws_cloudformation_stack_set", "azurerm_resource_group_template_deployment", "google_deployment_manager_deployment",
	},
}

func holdsData(resourceType string) bool {
	// The Kubernetes provider has each type twice.
	resourceType = strings.TrimSuffix(resourceType, "_v1")
	for _, types := range dataTypes {
		if slices.Contains(types, resourceType) {
			return true
		}
	}
	return false
}

func encloses(resourceType string) ledger.Enclosure {
	switch {
	case strings.TrimSuffix(resourceType, "_v1") == "kubernetes_namespace":
		return ledger.Namespace
	case slices.Contains(dataTypes["Kubernetes clusters"], resourceType):
		return ledger.Cluster
	}
	return ""
}
