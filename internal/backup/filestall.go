package backup

import (
	"context"
	"fmt"
	"os"
	"time"
)

// await gives up on a file operation when ctx ends or the limit passes. A call
// into a dead network mount cannot be interrupted, only left behind.
func await[T any](ctx context.Context, limit time.Duration, operation func() (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	var none T
	if ctx.Err() != nil {
		return none, context.Cause(ctx)
	}
	done := make(chan result, 1)
	go func() {
		value, err := operation()
		done <- result{value, err}
	}()
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case r := <-done:
		return r.value, r.err
	case <-timer.C:
		return none, fmt.Errorf("%w for %s", errStalled, limit)
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

func awaitDone(ctx context.Context, limit time.Duration, operation func() error) error {
	_, err := await(ctx, limit, func() (struct{}, error) { return struct{}{}, operation() })
	return err
}

// fileReader reads through await. It has its own buffer, because a read that
// was left behind may still fill it.
type fileReader struct {
	ctx    context.Context
	stall  time.Duration
	file   *os.File
	buffer []byte
	err    error
}

func (r *fileReader) Read(p []byte) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	if size := min(len(p), blockSize); len(r.buffer) < size {
		r.buffer = make([]byte, size)
	}
	buffer := r.buffer[:min(len(p), len(r.buffer))]
	var n int
	n, r.err = await(r.ctx, r.stall, func() (int, error) { return r.file.Read(buffer) })
	return copy(p, buffer[:n]), r.err
}

func (r *fileReader) Close() error {
	return awaitDone(context.WithoutCancel(r.ctx), min(r.stall, cleanupTimeout), r.file.Close)
}
