package recovery

import (
	"context"
	"errors"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/auth"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/schema"
)

// Locked is source with auth on and that password for root, unless it has auth on already.
func Locked(source Source, readPassword func() (string, error), bcryptCost int) Source {
	return func(ctx context.Context, path string) error {
		password, err := readPassword()
		if err != nil {
			return err
		}
		if err := source(ctx, path); err != nil {
			return err
		}
		return withBackend(path, func(be backend.Backend) error {
			tokens, err := auth.NewTokenProvider(quiet, "", nil, 0)
			if err != nil {
				return err
			}
			store := auth.NewAuthStore(quiet, schema.NewAuthBackend(quiet, be), tokens, bcryptCost)
			if store.IsAuthEnabled() {
				return store.Close()
			}
			_, userErr := store.UserAdd(&etcdserverpb.AuthUserAddRequest{Name: "root", Password: password})
			if errors.Is(userErr, auth.ErrUserAlreadyExist) {
				_, userErr = store.UserChangePassword(&etcdserverpb.AuthUserChangePasswordRequest{Name: "root", Password: password})
			}
			_, roleErr := store.RoleAdd(&etcdserverpb.AuthRoleAddRequest{Name: "root"})
			if errors.Is(roleErr, auth.ErrRoleAlreadyExist) {
				roleErr = nil
			}
			_, grantErr := store.UserGrantRole(&etcdserverpb.AuthUserGrantRoleRequest{User: "root", Role: "root"})
			return errors.Join(userErr, roleErr, grantErr, store.AuthEnable(), store.Close())
		})
	}
}
