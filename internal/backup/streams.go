package backup

import (
	"context"
	"io"
)

const (
	blockSize       = 256 << 10
	readAheadBlocks = 4
)

// trackedReader remembers a failure to read. Decoders report one as bad input,
// and age even takes a cut connection for the end of the file.
type trackedReader struct {
	io.Reader
	n   int64
	err error
}

func (r *trackedReader) Read(p []byte) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	n, err := r.Reader.Read(p)
	r.n += int64(n)
	if !isEOF(err) {
		r.err = err
	}
	return n, err
}

// trackedWriter remembers a failure to write, to tell it from bad input.
type trackedWriter struct {
	io.Writer
	n   int64
	err error
}

func (w *trackedWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	w.n += int64(n)
	if err == nil && n < len(p) {
		err = io.ErrShortWrite
	}
	if err != nil {
		w.err = err
	}
	return n, err
}

// isEOF is true only for a clean end. A failure may wrap io.EOF too.
func isEOF(err error) bool {
	return err == io.EOF //nolint:errorlint // see above
}

// fill reads until p is full or r ends. Unlike io.ReadFull it keeps a clean end
// apart from an io.ErrUnexpectedEOF that r itself returns.
func fill(r io.Reader, p []byte) (n int, ended bool, err error) {
	for n < len(p) && err == nil {
		var read int
		read, err = r.Read(p[n:])
		n += read
	}
	if isEOF(err) {
		return n, true, nil
	}
	return n, false, err
}

// copyAhead is io.Copy with reading and writing overlapped. On failure it does
// not wait for a Read in progress, which may never return.
func copyAhead(ctx context.Context, w io.Writer, r io.Reader) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type block struct {
		data []byte
		last bool
		err  error
	}
	free, full := make(chan []byte, readAheadBlocks), make(chan block, readAheadBlocks)
	for range readAheadBlocks {
		free <- make([]byte, blockSize)
	}
	go func() {
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case buffer := <-free:
				n, ended, err := fill(r, buffer)
				full <- block{buffer[:n], ended, err}
				if ended || err != nil {
					return
				}
			}
		}
	}()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case b := <-full:
			if b.err != nil {
				return b.err
			}
			if _, err := w.Write(b.data); err != nil || b.last {
				return err
			}
			free <- b.data
		}
	}
}
