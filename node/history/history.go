// Package history keeps what a node has learnt about its ports across restarts and reboots.
package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// Path is the host's path of the file.
const Path = "/var/lib/kubedapl/ports.json"

// A Port is what is known of one port. The zero value is a port that has never been seen.
type Port struct {
	// Transport, Device, Number, GUID, Model and Software are as they were last seen.
	Transport v1alpha1.Transport `json:"transport"`
	Device    string             `json:"device"`
	Number    int32              `json:"port"`
	GUID      string             `json:"guid,omitempty"`
	Model     string             `json:"model,omitempty"`
	Software  bool               `json:"software,omitempty"`
	// FirstName is the device's when the port was first seen. It orders ports that have no PCI address.
	FirstName string `json:"firstName,omitempty"`
	// FormerSlot is where the adapter was before its address last changed.
	FormerSlot string `json:"formerSlot,omitempty"`
	// Pool is where the port keeps its rail if its adapter goes missing. It is empty for a port in no pool.
	Pool string `json:"pool,omitempty"`
	// BeenUp says that the link has been up at some time.
	BeenUp bool `json:"beenUp,omitempty"`
	// Kind is that of the first adapter that worked in the slot. A spare part takes over its role.
	Kind string `json:"kind,omitempty"`
	// BitsPerSecond is the highest rate that the link has had.
	BitsPerSecond int64 `json:"bitsPerSecond,omitempty"`
	// DefaultRoute says that the port has carried the host's default route.
	DefaultRoute bool `json:"defaultRoute,omitempty"`
	// Drops are the latest times at which the link went down, oldest first.
	Drops []time.Time `json:"drops,omitempty"`
}

// A Store is one node's history. The zero value is empty. It is not safe for concurrent use.
type Store struct {
	// Ports is keyed by slot, and includes those that the node no longer has.
	Ports map[string]Port `json:"ports,omitempty"`
	// Spec is the last one seen in the node's RDMANode. Its requests to forget have been carried out.
	Spec v1alpha1.RDMANodeSpec `json:"spec,omitzero"`

	saved []byte
}

// Load reads the file of the machine whose var/ is in root. Without one, or with an error, the Store is empty.
func Load(root string) (Store, error) {
	path := filepath.Join(root, Path)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Store{}, nil
	}
	if err != nil {
		return Store{}, fmt.Errorf("read the ports' history: %w", err)
	}
	store := Store{saved: data}
	if err := json.Unmarshal(data, &store); err != nil {
		return Store{}, fmt.Errorf("parse the ports' history (remove %s to start a new one): %w", path, err)
	}
	return store, nil
}

// Set replaces what is known of the port in slot.
func (s *Store) Set(slot string, port Port) {
	if s.Ports == nil {
		s.Ports = map[string]Port{}
	}
	s.Ports[slot] = port
}

// Forgotten reports whether the port has not been seen since the node was asked to forget it.
func (p Port) Forgotten() bool { return p.Transport == "" }

// Follow makes spec the stored one. It forgets the ports that spec newly asks it to, and notes those that spec expects.
func (s *Store) Follow(spec v1alpha1.RDMANodeSpec) {
	done, forget := map[string]time.Time{}, map[string]bool{}
	for _, request := range s.Spec.Forget {
		done[request.Slot] = request.Time.Time
	}
	for _, request := range spec.Forget {
		forget[request.Slot] = true
		if known, seen := s.Ports[request.Slot]; seen && !done[request.Slot].Equal(request.Time.Time) {
			// A port that is still there must stay in its pool, and these decide that.
			s.Set(request.Slot, Port{Kind: known.Kind, BitsPerSecond: known.BitsPerSecond, DefaultRoute: known.DefaultRoute})
		}
	}
	for _, port := range spec.ExpectedPorts {
		if _, seen := s.Ports[port.Slot]; !seen && !forget[port.Slot] {
			s.Set(port.Slot, Port{Transport: port.Transport, Device: port.Device, Number: port.Port, Model: port.Model, Pool: port.Pool})
		}
	}
	s.Spec = spec
}

// Save writes the file if anything has changed. A crash leaves the old file or the new one.
func (s *Store) Save(root string) error {
	data, err := json.MarshalIndent(s, "", "  ")
	if err == nil && !bytes.Equal(data, s.saved) {
		err = replace(filepath.Join(root, Path), data)
	}
	if err != nil {
		return fmt.Errorf("write the ports' history: %w", err)
	}
	s.saved = data
	return nil
}

func replace(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	next, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	if err != nil {
		return err
	}
	_, err = next.Write(data)
	if err := errors.Join(err, next.Sync(), next.Close()); err != nil {
		return err
	}
	return os.Rename(next.Name(), path)
}
