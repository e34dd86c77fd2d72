package recovery

import (
	"context"
	"errors"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/auth"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/schema"
)

// Locked is the source of an empty cluster that has a root user, and auth on.
func Locked(readPassword func() (string, error), bcryptCost int) Source {
	return func(ctx context.Context, path string) error {
		password, err := readPassword()
		if err != nil {
			return err
		}
		if err := Nothing(ctx, path); err != nil {
			return err
		}
		return withBackend(path, func(be backend.Backend) error {
			tokens, err := auth.NewTokenProvider(quiet, "", nil, 0)
			if err != nil {
				return err
			}
			store := auth.NewAuthStore(quiet, schema.NewAuthBackend(quiet, be), tokens, bcryptCost)
			_, userErr := store.UserAdd(&etcdserverpb.AuthUserAddRequest{Name: "root", Password: password})
			_, roleErr := store.RoleAdd(&etcdserverpb.AuthRoleAddRequest{Name: "root"})
			_, grantErr := store.UserGrantRole(&etcdserverpb.AuthUserGrantRoleRequest{User: "root", Role: "root"})
			return errors.Join(userErr, roleErr, grantErr, store.AuthEnable(), store.Close())
		})
	}
}
