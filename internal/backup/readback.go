package backup

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	errStoredDiffers = errors.New("the store does not hold the bytes that were sent")
)

// readBack compares a stored object with the CRC-32C of what was sent.
func readBack(ctx context.Context, store Store, key string, sent uint32) error {
	body, _, err := store.Get(ctx, key)
	if err != nil {
		return fmt.Errorf("reading back: %w", err)
	}
	defer func() { _ = body.Close() }()
	stored := crc32.New(castagnoli)
	if _, err := io.CopyBuffer(stored, body, make([]byte, blockSize)); err != nil {
		return fmt.Errorf("reading back: %w", err)
	}
	if stored.Sum32() != sent {
		return errStoredDiffers
	}
	return nil
}
