// Package peer asks members who they are on their peer ports, and answers for
// this member until etcd takes the port over. None of it needs a login.
package peer

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/etcd-init/etcd-init/internal/cluster"
	"github.com/etcd-init/etcd-init/internal/support/timing"
)

const maxReply = 1 << 20

var (
	errReplyTooLong    = errors.New("its reply is longer than 1 MiB")
	errOwnCertificates = errors.New("this member's certificates cannot be read")
)

// LoadTLS is called for each connection, so that renewed files need no restart.
type LoadTLS func() (*tls.Config, error)

// Unverified is for this machine's own socket, whose certificate names another host.
func (load LoadTLS) Unverified() (*tls.Config, error) {
	settings, err := load()
	if err == nil {
		settings.InsecureSkipVerify = true
	}
	return settings, err
}

// Settings say how one member asks, and who it is.
type Settings struct {
	timing.Timeouts
	Self cluster.MemberSpec
	// LocalURL reaches its own peer port from this machine.
	LocalURL string
	// ChecksNames means that the port speaks TLS with certificates that are verified.
	ChecksNames bool
	// TurnPort is where each member's companion answers, or zero. HasCertificate means that this member has one for its peers.
	TurnPort       int
	HasCertificate bool
	// PeerTLS dials a peer port, and ClientTLS a client port.
	PeerTLS, ClientTLS LoadTLS
}

// Client asks peers.
type Client struct {
	settings                      Settings
	peerPort, clientPort, ownPort *http.Client
	limits                        *limits
	redialed                      atomic.Int64
	ended                         chan struct{}
}

// local reaches this machine's own socket, whose certificate names another host.
func (c *Client) local() *Client {
	return &Client{settings: c.settings, peerPort: c.ownPort, limits: c.limits}
}

// Patient gives the first question the time that a slow counterpart would otherwise get only after several.
func (c *Client) Patient() *Client {
	settings := c.settings
	settings.AnswerTimeout = timing.Longest(settings.AnswerTimeout)
	return &Client{settings: settings, peerPort: c.peerPort, clientPort: c.clientPort, ownPort: c.ownPort, limits: c.limits}
}

// NewClient dials nothing yet.
func NewClient(s Settings) *Client {
	ended := make(chan struct{}, 1)
	return &Client{settings: s, limits: &limits{}, ended: ended, clientPort: HTTPClient(s.ClientTLS),
		peerPort: clientOf(reportingEnds(newTransport(s.PeerTLS), ended)), ownPort: HTTPClient(s.PeerTLS.Unverified)}
}

// HangUp closes the connections to peer ports that are not in use.
func (c *Client) HangUp() {
	c.peerPort.CloseIdleConnections()
	c.ownPort.CloseIdleConnections()
}

const redialEvery = 2 * time.Second

// FollowNames hangs up now and then, since an open connection keeps to an address that its name may have left.
func (c *Client) FollowNames(now time.Time) {
	if now.Sub(time.Unix(0, c.redialed.Load())).Abs() > c.settings.Paced(redialEvery) {
		c.redialed.Store(now.UnixNano())
		c.HangUp()
	}
}

// HTTPClient uses no proxy and follows no redirect, and loads its TLS settings for each connection.
func HTTPClient(load LoadTLS) *http.Client { return clientOf(newTransport(load)) }

func clientOf(transport *http.Transport) *http.Client {
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

func newTransport(load LoadTLS) *http.Transport {
	return &http.Transport{
		MaxResponseHeaderBytes: 64 << 10,
		IdleConnTimeout:        time.Minute,
		DisableCompression:     true,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			return (&net.Dialer{Timeout: dialLimit}).DialContext(ctx, network, address)
		},
		DialTLSContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			settings, err := load()
			if err != nil {
				return nil, fmt.Errorf("%w: %w", errOwnCertificates, err)
			}
			return (&tls.Dialer{NetDialer: &net.Dialer{Timeout: dialLimit}, Config: settings}).DialContext(ctx, network, address)
		},
	}
}

// A dial outlives the request that began it, so it needs a limit of its own.
const dialLimit = 30 * time.Second

type reply struct {
	status int
	header http.Header
	body   []byte
}

// sent is the latest that it can have been by the sender's own clock, which also set any time in it.
func (r reply) sent() time.Time {
	date, err := http.ParseTime(r.header.Get("Date"))
	if err != nil {
		return time.Now()
	}
	return date.Add(time.Second)
}

// get keeps a limit for each URL, since a read through raft may be slow where the member list is not.
func (c *Client) get(ctx context.Context, client *http.Client, url string, header http.Header) (r reply, err error) {
	err = c.limits.of(url).Call(ctx, c.settings.AnswerTimeout, func(ctx context.Context) (err error) {
		r, err = fetch(ctx, client, url, header)
		return err
	})
	return r, err
}

type limits struct {
	mutex sync.Mutex
	byURL map[string]*timing.Limit
}

// maxLimits bounds what peers' replies can make us remember.
const maxLimits = 1024

func (l *limits) of(url string) *timing.Limit {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.byURL == nil || len(l.byURL) > maxLimits {
		l.byURL = map[string]*timing.Limit{}
	}
	if l.byURL[url] == nil {
		l.byURL[url] = &timing.Limit{}
	}
	return l.byURL[url]
}

func fetch(ctx context.Context, client *http.Client, url string, header http.Header) (reply, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return reply{}, err
	}
	if header != nil {
		request.Header = header
	}
	response, err := client.Do(request)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	if len(body) > maxReply {
		err = errReplyTooLong
	}
	return reply{response.StatusCode, response.Header, body}, err
}
