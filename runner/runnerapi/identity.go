package runnerapi

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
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

// Fixed is the [Acceptor.Operator] of a pod that trusts k for its whole life.
func (k PublicKey) Fixed() (PublicKey, error) { return k, nil }

// Public returns id's public half.
func (id Identity) Public() PublicKey {
	return PublicKey(ed25519.NewKeyFromSeed(id[:])[ed25519.SeedSize:])
}

// ServerConfig returns the TLS settings of a pod that speaks as id, with the holder of the operator's key and no one else.
func (id Identity) ServerConfig(operator func() (PublicKey, error)) (*tls.Config, error) {
	config, err := id.tlsConfig()
	if err != nil {
		return nil, err
	}
	config.ClientAuth = tls.RequireAnyClientCert
	config.VerifyConnection = func(state tls.ConnectionState) error {
		trusted, err := operator()
		if err != nil {
			return err
		}
		if key, err := peerKey(state); err != nil || key != trusted {
			return errors.New("the caller does not hold the operator's key")
		}
		return nil
	}
	return config, nil
}

func (id Identity) tlsConfig() (*tls.Config, error) {
	key := ed25519.NewKeyFromSeed(id[:])
	// The certificate only carries the key: no one reads its names or dates.
	blank := &x509.Certificate{}
	certificate, err := x509.CreateCertificate(rand.Reader, blank, blank, key.Public(), key)
	if err != nil {
		return nil, fmt.Errorf("create certificate: %w", err)
	}
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
		SessionTicketsDisabled: true,
	}, nil
}

func peerKey(state tls.ConnectionState) (PublicKey, error) {
	key, ok := state.PeerCertificates[0].PublicKey.(ed25519.PublicKey)
	if !ok {
		return PublicKey{}, errors.New("the peer's key is not an Ed25519 key")
	}
	return PublicKey(key), nil
}
