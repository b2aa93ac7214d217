package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

const lockName = "watch.lock"

// ErrLocked is the cause when a running daemon keeps out a second one, or a move.
var ErrLocked = errors.New("a schemalag watch is running")

// tryLock reports whether it has locked the file. The kernel releases the lock
// when the file is closed, however the process ends.
func tryLock(file *os.File) (bool, error) {
	switch err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); {
	case errors.Is(err, unix.EWOULDBLOCK):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("lock %s: %w", file.Name(), err)
	}
	return true, nil
}

func lockDaemon(dir string) (*os.File, error) {
	file, err := os.OpenFile(filepath.Join(dir, lockName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("lock the state folder: %w", err)
	}
	locked, err := tryLock(file)
	// A command that asks whether a daemon runs holds the lock for an instant.
	for try := 0; try < 10 && !locked && err == nil; try++ {
		time.Sleep(20 * time.Millisecond)
		locked, err = tryLock(file)
	}
	if locked {
		// The process ID only serves the message below, so a full disk may lose it.
		_ = file.Truncate(0)
		_, _ = file.WriteString(strconv.Itoa(os.Getpid()))
		return file, nil
	}
	defer file.Close()
	if err != nil {
		return nil, err
	}
	holder := ""
	text, _ := io.ReadAll(io.LimitReader(file, 20))
	if pid, err := strconv.Atoi(string(text)); err == nil {
		holder = fmt.Sprintf(" (process %d)", pid)
	}
	return nil, fmt.Errorf("%w%s with the state folder %s; stop it, or give this one its own --state-dir", ErrLocked, holder, dir)
}

// watched reports whether a daemon has the folder.
func watched(dir string) bool {
	file, err := os.Open(filepath.Join(dir, lockName))
	if err != nil {
		return false
	}
	defer file.Close()
	return errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK)
}

// lockUpgrade waits until no other process is creating or upgrading the database.
func lockUpgrade(ctx context.Context, dir string) (*os.File, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, fmt.Errorf("lock the state folder: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		locked, err := tryLock(file)
		if locked {
			return file, nil
		}
		if err != nil {
			return nil, errors.Join(err, file.Close())
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return nil, errors.Join(fmt.Errorf("wait for another process to set up the state in %s: %w", dir, ctx.Err()), file.Close())
		}
	}
}
