// Package etcd finds the etcd program, and talks to a running one on its client port. Each call is written once, here.
package etcd

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"github.com/etcd-init/etcd-init/internal/cluster"
	"github.com/etcd-init/etcd-init/internal/support/timing"
	"github.com/etcd-init/etcd-init/internal/world/peer"
)

// Password is root's, read anew for each login. It prints as the name of its setting.
type Password interface {
	IsSet() bool
	Read() (string, error)
	String() string
}

// Dialer says how one member reaches client ports.
type Dialer struct {
	timing.Timeouts
	Password Password
	TLS      peer.LoadTLS
	// HasCertificate reports whether TLS shows one.
	HasCertificate func() bool
	// Self is this member as it advertises itself, and ListenURLs are its client port's.
	Self       cluster.Member
	ListenURLs []string
	// LocalURL and LocalHTTPURL reach its etcd from this machine, for gRPC and for plain requests.
	LocalURL, LocalHTTPURL string

	// Members, Peers and OwnCluster tell which cluster is ours, and may have the password.
	Members    []cluster.MemberSpec
	Peers      peer.Settings
	OwnCluster func() cluster.ID
}

// Client is a connection to one member.
type Client struct {
	*clientv3.Client
	Endpoint string
	dialer   Dialer
	tls      *tls.Config
}

// Dial connects to another member, as root if a password is set and login allows it.
func (d Dialer) Dial(ctx context.Context, endpoint string, login Login) (*Client, error) {
	return d.dial(ctx, endpoint, &guard{dialer: d, login: login, password: d.Password.Read}, false)
}

// DialLocal connects to this member's own socket, which needs no DNS and no verification.
func (d Dialer) DialLocal(ctx context.Context, login Login) (*Client, error) {
	return d.dialLocal(ctx, login, d.Password.Read)
}

func (d Dialer) dialLocal(ctx context.Context, login Login, password func() (string, error)) (*Client, error) {
	return d.dial(ctx, d.LocalURL, &guard{dialer: d, login: orOwnEtcd(login), password: password}, true)
}

func (d Dialer) dial(ctx context.Context, endpoint string, g *guard, local bool) (*Client, error) {
	u, err := url.Parse(endpoint)
	if err != nil {
		return nil, err
	}
	client := &Client{Endpoint: endpoint, dialer: d}
	settings := clientv3.Config{Endpoints: []string{endpoint}, Logger: zap.NewNop(), DialTimeout: d.RequestTimeout(),
		DialOptions: []grpc.DialOption{grpc.WithNoProxy()}, DialKeepAliveTime: 10 * d.AnswerTimeout, DialKeepAliveTimeout: 5 * d.AnswerTimeout}
	if u.Scheme == "https" {
		if client.tls, err = d.TLS(); err != nil {
			return nil, fmt.Errorf("%w (%w)", err, ErrTLS)
		}
		client.tls.InsecureSkipVerify = client.tls.InsecureSkipVerify || local
		acceptServiceName(d.Self, client.tls, u.Hostname())
		settings.TLS = client.tls.Clone()
	}
	if g.login != nil && d.Password.IsSet() {
		if _, err := g.password(); err != nil {
			return nil, err
		}
		// Only the guard holds the password, so no way round it can send one.
		settings.Username, settings.Password = rootUser, "-"
		settings.DialOptions = append(settings.DialOptions, grpc.WithChainUnaryInterceptor(g.intercept))
	}
	// gRPC retries a closed port in silence until its deadline.
	conn, err := (&net.Dialer{Timeout: d.AnswerTimeout}).DialContext(ctx, "tcp", u.Host)
	if err != nil {
		return nil, fmt.Errorf("%s: %s", endpoint, peer.Cause(err))
	}
	if client.tls != nil {
		err = client.handshake(ctx, conn, u.Hostname())
	}
	if err := errors.Join(err, ignore(conn.Close(), net.ErrClosed)); err != nil {
		return nil, err
	}
	if err := client.open(ctx, settings); err != nil {
		return nil, client.Explain(ctx, err)
	}
	return client, nil
}

// open lets ctx end the login, which hangs without a quorum, but not the connection that outlives it.
func (c *Client) open(ctx context.Context, settings clientv3.Config) (err error) {
	life, end := context.WithCancel(context.Background())
	settings.Context = life
	detach := context.AfterFunc(ctx, end)
	c.Client, err = clientv3.New(settings)
	if detach() {
		return err
	}
	if err == nil {
		_ = c.Close()
	}
	return ctx.Err()
}

// handshake finds a certificate fault at once, and spares etcd's log a connection that broke off.
func (c *Client) handshake(ctx context.Context, conn net.Conn, host string) error {
	ctx, cancel := context.WithTimeout(ctx, c.dialer.AnswerTimeout)
	defer cancel()
	settings := c.tls.Clone()
	settings.ServerName = host
	if err := tls.Client(conn, settings).HandshakeContext(ctx); err != nil {
		return c.tlsFault(err)
	}
	return nil
}

var errNotOK = errors.New("answers HTTP")

// get makes one plain request on a connection of its own, and fails unless it is answered with 200. read may be nil.
func (d Dialer) get(ctx context.Context, load peer.LoadTLS, url string, read func(*http.Response) error) error {
	client := peer.HTTPClient(load)
	defer client.CloseIdleConnections()
	return d.getWith(ctx, client, url, read)
}

func (d Dialer) getWith(ctx context.Context, client *http.Client, url string, read func(*http.Response) error) error {
	ctx, cancel := context.WithTimeout(ctx, d.AnswerTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("%s %w %d", url, errNotOK, response.StatusCode)
	case read == nil:
		return nil
	}
	return read(response)
}
