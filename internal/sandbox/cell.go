package sandbox

import (
	"cmp"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
)

//go:embed guard.sh
var guardScript string

// Cell is a private folder in which one program at a time runs, unprivileged
// and with a scrubbed environment. A guard process ends the program and removes
// the folder if this process dies first.
//
// The program can write only below [Cell.Dir]. The folder above that stays
// ours, for the files that must not be replaced behind root's back.
type Cell struct {
	top     string
	account *syscall.Credential // nil unless we are root
	guard   *exec.Cmd
	toGuard *os.File
}

// NewCell makes a cell in the folder for temporary files. As root, its programs
// run as the user named by SCHEMALAG_SANDBOX_USER, or else as nobody.
func NewCell() (*Cell, error) {
	account, err := unprivileged()
	if err != nil {
		return nil, err
	}
	c := &Cell{
		top:     filepath.Join(tempDir(account != nil), "schemalag-"+strings.ToLower(rand.Text()[:12])),
		account: account,
	}
	// The guard comes first, so that the folder is never without one.
	if err := c.startGuard(); err != nil {
		return nil, fmt.Errorf("start the sandbox's guard: %w", err)
	}
	if err := os.Mkdir(c.top, 0o700); err != nil {
		c.release()
		return nil, fmt.Errorf("make the sandbox's folder: %w", err)
	}
	err = os.Mkdir(c.Dir(), 0o700)
	if err == nil && account != nil {
		err = errors.Join(os.Chown(c.Dir(), int(account.Uid), int(account.Gid)), os.Chmod(c.top, 0o711))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("make the sandbox's folder: %w", err), c.Remove())
	}
	return c, nil
}

// Dir returns the program's working directory and HOME, closed to other users.
func (c *Cell) Dir() string { return filepath.Join(c.top, "run") }

// LogPath returns the file that collects the output of the cell's programs.
func (c *Cell) LogPath() string { return filepath.Join(c.top, "log") }

// scrubbedEnv returns a whole environment that owes nothing to ours.
func scrubbedEnv(home string) []string {
	return []string{"PATH=/usr/bin:/bin", "HOME=" + home, "TMPDIR=" + home, "LC_ALL=C", "TZ=UTC"}
}

// Append adds text to a file below [Cell.Dir], creating it for the program if need be.
func (c *Cell) Append(name, text string) error {
	root, err := os.OpenRoot(c.Dir())
	if err != nil {
		return err
	}
	defer root.Close()
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err == nil && c.account != nil {
		err = file.Chown(int(c.account.Uid), int(c.account.Gid))
	}
	return errors.Join(err, file.Close())
}

// Remove ends the running program, if any, and deletes the folder.
func (c *Cell) Remove() error {
	c.dismissGuard()
	return os.RemoveAll(c.top)
}

func (c *Cell) startGuard() error {
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	defer r.Close()
	guard := exec.Command("/bin/sh", "-c", guardScript, "schemalag-guard", c.top)
	guard.Stdin, guard.Dir, guard.Env = r, "/", []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	// In a session of its own, it survives a signal to our process group.
	guard.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := guard.Start(); err != nil {
		return errors.Join(err, w.Close())
	}
	c.guard, c.toGuard = guard, w
	return nil
}

// release sends the guard away without cleaning up.
func (c *Cell) release() {
	_, _ = c.toGuard.WriteString("release\n") // It can only fail if the guard is gone.
	c.dismissGuard()
}

func (c *Cell) dismissGuard() {
	if c.guard != nil {
		_ = c.toGuard.Close()
		_ = c.guard.Wait() // Remove finds out for itself whether the folder went.
		c.guard = nil
	}
}

// unprivileged returns the account for root to run programs as. The default is
// not postgres, who owns the real databases on the host and can log in to them.
func unprivileged() (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	name := cmp.Or(os.Getenv("SCHEMALAG_SANDBOX_USER"), "nobody")
	u, err := user.Lookup(name)
	if err != nil {
		return nil, fmt.Errorf("PostgreSQL does not run as root; set SCHEMALAG_SANDBOX_USER to an unprivileged user: %w", err)
	}
	// On macOS, nobody's ids are negative.
	uid, uidErr := strconv.ParseInt(u.Uid, 10, 64)
	gid, gidErr := strconv.ParseInt(u.Gid, 10, 64)
	if uidErr != nil || gidErr != nil || uid == 0 {
		return nil, fmt.Errorf("SCHEMALAG_SANDBOX_USER: %s (user id %s) is not an unprivileged user", name, u.Uid)
	}
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, nil
}

// socketSafe matches a folder that keeps a socket's path within the 103 bytes
// of macOS, and needs no quoting in a DSN, a setting or a shell.
var socketSafe = regexp.MustCompile(`^/[\w./-]{0,58}$`)

// tempDir returns TMPDIR, or /tmp where a server could not use that.
func tempDir(forOtherUser bool) string {
	dir := filepath.Clean(os.TempDir())
	if !socketSafe.MatchString(dir) || forOtherUser && !openToAll(dir) {
		return "/tmp"
	}
	return dir
}

// openToAll reports whether any user can pass through every folder of a path.
func openToAll(dir string) bool {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return false
	}
	for ; dir != "/"; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err != nil || info.Mode()&0o001 == 0 {
			return false
		}
	}
	return true
}
