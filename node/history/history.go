// Package history keeps what a node has learnt about its ports across restarts and reboots.
package history

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// Path is the host's path of the file.
const Path = "/var/lib/kubedapl/ports.json"

// A Port is what is known of one port. The zero value is a port that has never been seen.
type Port struct {
	Transport v1alpha1.Transport `json:"transport"`
	Slot      string             `json:"slot"`
	// Pool is the last that the port was in.
	Pool string `json:"pool,omitempty"`
	// BeenUp says that the link has been up at some time.
	BeenUp bool `json:"beenUp,omitempty"`
	// Kind is that of the first adapter that worked in the slot. A spare part takes over its role.
	Kind string `json:"kind,omitempty"`
	// BitsPerSecond is the highest rate that the link has had.
	BitsPerSecond int64 `json:"bitsPerSecond,omitempty"`
	// DefaultRoute says that the port has carried the host's default route.
	DefaultRoute bool `json:"defaultRoute,omitempty"`
}

// A Store holds a Port for each port's ID. The zero value is empty. It is not safe for concurrent use.
type Store struct {
	ports   map[string]Port
	unsaved bool
}

type file struct {
	Ports map[string]Port `json:"ports"`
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
	var stored file
	if err := json.Unmarshal(data, &stored); err != nil {
		return Store{}, fmt.Errorf("parse the ports' history (remove %s to start a new one): %w", path, err)
	}
	return Store{ports: stored.Ports}, nil
}

// Get returns what is known of a port.
func (s *Store) Get(id string) Port { return s.ports[id] }

// All yields every port by its ID, whether or not the node still has it.
func (s *Store) All() iter.Seq2[string, Port] { return maps.All(s.ports) }

// Set replaces what is known of a port.
func (s *Store) Set(id string, port Port) {
	if s.ports[id] == port {
		return
	}
	if s.ports == nil {
		s.ports = map[string]Port{}
	}
	s.ports[id], s.unsaved = port, true
}

// Save writes the file if anything has changed. A crash leaves the old file or the new one.
func (s *Store) Save(root string) error {
	if !s.unsaved {
		return nil
	}
	data, err := json.MarshalIndent(file{s.ports}, "", "  ")
	if err == nil {
		err = replace(filepath.Join(root, Path), data)
	}
	if err != nil {
		return fmt.Errorf("write the ports' history: %w", err)
	}
	s.unsaved = false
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
