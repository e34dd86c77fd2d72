// Package backup keeps etcd snapshots, compressed and optionally encrypted, in
// a directory or an S3 bucket. docs/backup-format.md describes what it stores.
package backup
