package peer

import (
	"context"
	"net"
	"net/http"
)

// Ended yields after a connection to a peer port has ended, as it does the moment that the process behind it exits.
func (c *Client) Ended() <-chan struct{} { return c.ended }

// reportingEnds relies on the transport, which reads from an idle connection too, and closes it at its end.
func reportingEnds(transport *http.Transport, ended chan<- struct{}) *http.Transport {
	type dial = func(ctx context.Context, network, address string) (net.Conn, error)
	reporting := func(plain dial) dial {
		return func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := plain(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return reportingConn{conn, ended}, nil
		}
	}
	transport.DialContext, transport.DialTLSContext = reporting(transport.DialContext), reporting(transport.DialTLSContext)
	return transport
}

type reportingConn struct {
	net.Conn
	ended chan<- struct{}
}

func (c reportingConn) Close() error {
	select {
	case c.ended <- struct{}{}:
	default:
	}
	return c.Conn.Close()
}
