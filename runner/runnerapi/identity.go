package runnerapi

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
)

// The environment by which the operator tells a runner whom it is and whom to obey.
const (
	EnvTest        = "KUBEDAPL_TEST_UID"
	EnvOperatorKey = "KUBEDAPL_OPERATOR_PUBLIC_KEY"
	EnvIdentity    = "KUBEDAPL_RUNNER_IDENTITY"
)

// Identity is the private key of the operator or of one runner.
type Identity [ed25519.SeedSize]byte

// PublicKey is what others know an Identity by.
type PublicKey [ed25519.PublicKeySize]byte

// NewIdentity returns a random identity.
func NewIdentity() Identity {
	var id Identity
	_, _ = rand.Read(id[:]) // documented never to fail
	return id
}

// ParseIdentity reverses Identity.Encode.
func ParseIdentity(text string) (Identity, error) { return parseKey(text) }

// ParsePublicKey reverses PublicKey.Encode.
func ParsePublicKey(text string) (PublicKey, error) { return parseKey(text) }

func parseKey(text string) ([32]byte, error) {
	key, err := hex.DecodeString(text)
	if err != nil || len(key) != 32 {
		return [32]byte{}, errors.New("a key is 64 hexadecimal digits")
	}
	return [32]byte(key), nil
}

// Encode returns id as text.
func (id Identity) Encode() string { return hex.EncodeToString(id[:]) }

// Encode returns k as text.
func (k PublicKey) Encode() string { return hex.EncodeToString(k[:]) }

// Public returns id's public half.
func (id Identity) Public() PublicKey {
	return PublicKey(ed25519.NewKeyFromSeed(id[:])[ed25519.SeedSize:])
}

// Runner derives from the operator's identity that of a test's runner on a node. So any operator
// replica recognises any runner without storing anything, and no runner can pose as another.
func (id Identity) Runner(test, node string) Identity {
	mac := hmac.New(sha256.New, id[:])
	mac.Write([]byte(test + "/" + node))
	return Identity(mac.Sum(nil))
}

// TLSConfig returns the settings, for a client or a server, to speak as id with peer and no one else.
func (id Identity) TLSConfig(peer PublicKey) (*tls.Config, error) {
	key := ed25519.NewKeyFromSeed(id[:])
	// The certificate only carries the key: no one reads its names or dates.
	blank := &x509.Certificate{}
	certificate, err := x509.CreateCertificate(rand.Reader, blank, blank, key.Public(), key)
	if err != nil {
		return nil, fmt.Errorf("create certificate: %w", err)
	}
	return &tls.Config{
		MinVersion:         tls.VersionTLS13,
		Certificates:       []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
		ClientAuth:         tls.RequireAnyClientCert,
		InsecureSkipVerify: true, // VerifyConnection pins the key, in place of a chain of trust.
		VerifyConnection: func(state tls.ConnectionState) error {
			if !ed25519.PublicKey(peer[:]).Equal(state.PeerCertificates[0].PublicKey) {
				return errors.New("the peer does not hold the expected key")
			}
			return nil
		},
	}, nil
}
