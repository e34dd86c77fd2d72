package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
)

// OpenObject opens an absolute path, a file:// URL or s3://bucket/key for
// reading, and gives its size, or -1 for a pipe. It writes nothing. A missing
// file or key matches ErrNotFound; a missing bucket does not.
func OpenObject(ctx context.Context, location string, s3 S3Settings) (io.ReadCloser, int64, error) {
	object, err := parseObjectLocation(location)
	if err != nil {
		return nil, 0, err
	}
	var key string
	object.path, key = path.Split(object.path)
	store, err := openStore(object, "", s3, defaultStallTimeout)
	if err != nil {
		return nil, 0, err
	}
	return store.Get(ctx, key)
}

// ValidateLocation checks an argument for OpenObject, without I/O and without
// quoting it.
func ValidateLocation(location string) error {
	_, err := parseObjectLocation(location)
	return err
}

func parseObjectLocation(text string) (location, error) {
	if path.IsAbs(text) {
		return location{path: path.Clean(text)}, nil
	}
	if !strings.Contains(text, "://") {
		return location{}, errors.New("the location must be an absolute path, file:///path or s3://bucket/key")
	}
	object, err := parseStoreURL(text)
	if err != nil {
		return location{}, fmt.Errorf("the location %w", err)
	}
	if object.path == "" {
		return location{}, errors.New("the location names a bucket but no object in it")
	}
	return object, nil
}
