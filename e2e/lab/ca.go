package lab

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"path/filepath"
	"time"
)

// CA is a certificate authority.
type CA struct {
	PEM  []byte
	t    T
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// NewCA makes one.
func NewCA(t T) *CA {
	ca := &CA{t: t, cert: &x509.Certificate{Subject: pkix.Name{CommonName: "lab CA " + rand.Text()}, IsCA: true, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageCertSign, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(5, 0, 0)}}
	var err error
	ca.key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(t, err)
	der, err := x509.CreateCertificate(rand.Reader, ca.cert, ca.cert, ca.key.Public(), ca.key)
	Must(t, err)
	ca.cert, err = x509.ParseCertificate(der)
	Must(t, err)
	ca.PEM = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	return ca
}

// Sign issues a certificate for a year, for both ends of a connection. change may alter it first.
func (ca *CA) Sign(name string, hosts []string, change ...func(*x509.Certificate)) (certPEM, keyPEM []byte) {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		NotBefore:   time.Now().AddDate(0, 0, -7), NotAfter: time.Now().AddDate(1, 0, 0)}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	for _, apply := range change {
		apply(template)
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(ca.t, err)
	der, err := x509.CreateCertificate(rand.Reader, template, ca.cert, key.Public(), ca.key)
	Must(ca.t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	Must(ca.t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})
}

// Issue gives the member a new certificate, and returns the two paths, which never change.
func (m *Member) Issue(ca *CA, change ...func(*x509.Certificate)) (certFile, keyFile string) {
	// Connections over loopback come from 127.0.0.1, and etcd checks a peer's certificate against that.
	cert, key := ca.Sign(m.Name, []string{m.Host, m.IP, "127.0.0.1"}, change...)
	certFile, keyFile = filepath.Join(m.Home, "cert.pem"), filepath.Join(m.Home, "key.pem")
	WriteFile(ca.t, certFile, cert)
	WriteFile(ca.t, keyFile, key)
	return certFile, keyFile
}

// CAFile is the bundle that the members trust.
func (c *Cluster) CAFile() string { return filepath.Join(c.Dir, "ca.pem") }

// Trust rewrites that bundle.
func (c *Cluster) Trust(authorities ...*CA) {
	var bundle []byte
	for _, ca := range authorities {
		bundle = append(bundle, ca.PEM...)
	}
	WriteFile(c.T, c.CAFile(), bundle)
}
