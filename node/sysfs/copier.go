package sysfs

import (
	"archive/tar"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
)

// maxLinks is more symbolic links than any path in sysfs goes through.
const maxLinks = 8

// An entry is a directory, a file or a symbolic link.
type entry struct {
	kind byte // as in a tar header
	// text is a file's content, or a link's target as a path from the root.
	text string
}

// A copier collects chosen files of a machine, with the directories and links that lead to them.
// It is safe for concurrent use, and holds no lock while it reads.
type copier struct {
	root Dir // without symbolic links

	mu      sync.Mutex
	entries map[string]entry // by path from the root, which goes through no link
}

// copy takes dir itself, and those of the named entries in it that exist. It takes nothing from outside sys/.
func (c *copier) copy(dir Dir, names ...string) {
	from, err := filepath.Rel(string(c.root), string(dir))
	if err != nil || !inSys(from) || c.resolve(from, maxLinks) == "" {
		return
	}
	for _, name := range names {
		c.resolve(path.Join(from, name), maxLinks)
	}
}

// copyAll takes the files of a directory of counters.
func (c *copier) copyAll(dir Dir) { c.copy(dir, dir.Names()...) }

// resolve takes each element of name in turn, and returns name without links. That is "" if it does not exist.
func (c *copier) resolve(name string, links int) string {
	if name == "." {
		return name
	}
	parent := c.resolve(path.Dir(name), links)
	if parent == "" {
		return ""
	}
	name = path.Join(parent, path.Base(name))
	e, ok := c.get(name)
	if !ok {
		if e, ok = c.read(name); !ok {
			return ""
		}
		c.put(name, e)
	}
	if e.kind != tar.TypeSymlink {
		return name
	}
	if links == 0 {
		return ""
	}
	return c.resolve(e.text, links-1)
}

func (c *copier) read(name string) (e entry, ok bool) {
	file := string(c.root.Sub(name))
	info, err := os.Lstat(file)
	switch {
	case err != nil || !inSys(name) || info.Mode()&fs.ModeDevice != 0:
		return entry{}, false
	case info.IsDir():
		return entry{kind: tar.TypeDir}, true
	case info.Mode()&fs.ModeSymlink == 0:
		return entry{tar.TypeReg, c.root.Text(name) + "\n"}, true
	}
	target, err := os.Readlink(file)
	if path.IsAbs(target) {
		target = path.Clean(target)[1:]
	} else {
		target = path.Join(path.Dir(name), target)
	}
	return entry{tar.TypeSymlink, target}, err == nil && inSys(target)
}

func inSys(name string) bool { return name == "sys" || strings.HasPrefix(name, "sys/") }

func (c *copier) get(name string) (entry, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.entries[name]
	return e, ok
}

// put also makes the directories above name.
func (c *copier) put(name string, e entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries[name] = e
	for dir := path.Dir(name); dir != "." && c.entries[dir].kind == 0; dir = path.Dir(dir) {
		c.entries[dir] = entry{kind: tar.TypeDir}
	}
}

// putFile stores text in place of a file's own content.
func (c *copier) putFile(name, text string) { c.put(name, entry{tar.TypeReg, text}) }
