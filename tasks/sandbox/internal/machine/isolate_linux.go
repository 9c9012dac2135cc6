package machine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"pecdm/tasks/sandbox/internal/layout"
)

// namespaces starts a process as root of new namespaces, and as uid outside.
func namespaces(uid, gid int) *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{
		Setsid: true,
		Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWUTS | unix.CLONE_NEWPID |
			unix.CLONE_NEWNET | unix.CLONE_NEWIPC,
		UidMappings: []syscall.SysProcIDMap{{HostID: uid, Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: gid, Size: 1}},
	}
	if uid != os.Geteuid() {
		attr.GidMappingsEnableSetgroups = true
		attr.Credential = &syscall.Credential{}
	}
	return attr
}

// Isolate is a node's first process. Started in new namespaces and in the
// node's folder, it sets up the network and the mounts, gives up the means to
// change them, and becomes the node's init.
func Isolate() error {
	if os.Getpid() != 1 {
		return errors.New("a node boots only in namespaces of its own")
	}
	runtime.LockOSThread() // Capabilities belong to the thread that calls exec.
	unix.Umask(0o022)

	var spec Spec
	if err := readJSON(specFile, &spec); err != nil {
		return err
	}
	self, _ := spec.place()
	if err := unix.Sethostname([]byte(self.name())); err != nil {
		return fmt.Errorf("setting the host name: %w", err)
	}
	sockets, err := setUpNetwork(self)
	if err != nil {
		return err
	}
	inherited := os.NewFile(layout.ChannelFD, "channel")
	defer runtime.KeepAlive(inherited) // Init needs it open.
	channel, err := layout.OpenChannel(inherited)
	if err != nil {
		return err
	}
	if err := channel.Send("network", sockets...); err != nil {
		return err
	}
	if err := makeMountsPrivate(); err != nil {
		return err
	}
	if spec.Full {
		return bootSystemd()
	}
	if err := enterDisk(); err != nil {
		return err
	}
	if err := dropCapabilities(); err != nil {
		return err
	}
	return unix.Exec(layout.Program, []string{"pecdm", "__sandbox", "init"}, os.Environ())
}

func makeMountsPrivate() error { return mount("none", "/", "", unix.MS_REC|unix.MS_PRIVATE, "") }

// enterDisk makes the disk in the current folder the root. Each mount is on a
// folder that the node could not replace, having always seen it as a mount
// point, or on a fresh tmpfs; so none can be redirected by a link.
func enterDisk() error {
	const root = rootDir
	return inOrder(
		func() error { return mount(diskDir, root, "", unix.MS_BIND, "") },
		func() error { return mountPrograms(root) },
		func() error { return mountRun(root) },
		func() error { return hidePuppet(root) },
		func() error { return mountLocales(root) },
		func() error { return mountDev(root + "/dev") },
		func() error { return mountProc(root) },
		func() error { return pivotTo(root) },
		linkUserCommands,
	)
}

// linkUserCommands is done at boot, because a disk that the first release made lacks the links.
func linkUserCommands() error {
	for _, name := range []string{"useradd", "runuser"} {
		if err := os.Symlink(layout.Program, "/usr/local/sbin/"+name); err != nil && !errors.Is(err, os.ErrExist) {
			return err
		}
	}
	return nil
}

func pivotTo(root string) error {
	return inOrder(
		func() error { return unix.Chdir(root) },
		func() error { return os.NewSyscallError("pivot_root", unix.PivotRoot(".", ".")) },
		func() error { return os.NewSyscallError("detaching the host", unix.Unmount(".", unix.MNT_DETACH)) },
		func() error { return unix.Chdir("/") },
	)
}

// inOrder stops at the first step that fails.
func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func mountPrograms(root string) error {
	for _, dir := range append(systemDirs(), "/usr") {
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
			continue
		}
		if err := bindReadOnly(dir, root+dir); err != nil {
			return err
		}
	}
	return mount(diskDir+"/usr/local", root+"/usr/local", "", unix.MS_BIND, "")
}

func mountRun(root string) error {
	if err := mount("tmpfs", root+"/run", "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755"); err != nil {
		return err
	}
	for _, path := range borrowedFiles() {
		if _, err := os.Stat(path); err != nil {
			continue
		}
		if err := borrow(path, root+borrowedRoot+path); err != nil {
			return err
		}
	}
	return errors.Join(os.Mkdir(root+"/run/lock", 0o755), borrow(programFile, root+layout.Program))
}

// hidePuppet covers a Puppet that the host has among its programs. A new node has none, and later only the stand-in.
func hidePuppet(root string) error {
	cover := root + "/run/sandbox/hidden"
	if err := os.WriteFile(cover, nil, 0); err != nil {
		return err
	}
	for _, name := range []string{"puppet", "facter", "hiera", "puppetserver", "puppetdb"} {
		// A mount would follow a link to the host's own file. One that leads out of /usr finds nothing on the node.
		program := root + "/usr/bin/" + name
		if info, err := os.Lstat(program); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if err := bindReadOnly(cover, program); err != nil {
			return err
		}
	}
	return nil
}

// mountLocales shows the host's locales and, as on AlmaLinux, en_US.utf8. On a
// host without that one it is another name for C.utf8.
func mountLocales(root string) error {
	const system, own = "/usr/lib/locale", "/run/sandbox/locale"
	entries, err := os.ReadDir(system)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err := errors.Join(err, borrow(system, root+borrowedRoot+system), os.MkdirAll(root+own, 0o755)); err != nil {
		return err
	}
	links := map[string]string{"en_US.utf8": "C.utf8"}
	for _, entry := range entries {
		links[entry.Name()] = entry.Name()
	}
	for name, target := range links {
		if err := os.Symlink(filepath.Join(borrowedRoot, system, target), filepath.Join(root, own, name)); err != nil {
			return err
		}
	}
	return mount(root+own, root+system, "", unix.MS_BIND, "")
}

func mountDev(dev string) error {
	if err := mount("tmpfs", dev, "tmpfs", unix.MS_NOSUID, "mode=755"); err != nil {
		return err
	}
	for _, device := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		if err := borrow("/dev/"+device, dev+"/"+device); err != nil {
			return err
		}
	}
	return errors.Join(
		os.Mkdir(dev+"/shm", 0o777),
		os.Mkdir(dev+"/pts", 0o755),
		mount("devpts", dev+"/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0620"),
		os.Symlink("pts/ptmx", dev+"/ptmx"),
		os.Symlink("/proc/self/fd", dev+"/fd"),
		os.Symlink("/proc/self/fd/0", dev+"/stdin"),
		os.Symlink("/proc/self/fd/1", dev+"/stdout"),
		os.Symlink("/proc/self/fd/2", dev+"/stderr"),
	)
}

func mountProc(root string) error {
	proc := root + "/proc"
	if err := mount("proc", proc, "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return err
	}
	// This is the node's own limit. Nested namespaces would give back the
	// capabilities that it is about to lose.
	if err := os.WriteFile(proc+"/sys/user/max_user_namespaces", []byte("0"), 0); err != nil {
		return err
	}
	for _, name := range []string{"sys", "sysrq-trigger", "irq", "bus", "fs", "acpi", "scsi"} {
		path := filepath.Join(proc, name)
		if _, err := os.Stat(path); err != nil {
			continue
		}
		if err := bindReadOnly(path, path); err != nil {
			return err
		}
	}
	id, bootID := randomHex(), root+"/run/sandbox/boot_id"
	if err := os.WriteFile(bootID, fmt.Appendf(nil, "%s-%s-%s-%s-%s\n", id[:8], id[8:12], id[12:16], id[16:20], id[20:]), 0o444); err != nil {
		return err
	}
	return bindReadOnly(bootID, proc+"/sys/kernel/random/boot_id")
}

// borrow makes a mount point, and shows a file or folder of the host there.
func borrow(source, target string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if info.IsDir() {
		err = os.MkdirAll(target, 0o755)
	} else {
		err = errors.Join(os.MkdirAll(filepath.Dir(target), 0o755), os.WriteFile(target, nil, 0o644))
	}
	if err != nil {
		return err
	}
	return bindReadOnly(source, target)
}

func bindReadOnly(source, target string) error {
	if err := mount(source, target, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return err
	}
	attr := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID}
	if err := unix.MountSetattr(unix.AT_FDCWD, target, unix.AT_RECURSIVE, attr); err != nil {
		return fmt.Errorf("making %s read-only: %w", source, err)
	}
	return nil
}

func mount(source, target, fsType string, flags uintptr, options string) error {
	if err := unix.Mount(source, target, fsType, flags, options); err != nil {
		return fmt.Errorf("mounting %s on %s: %w", source, target, err)
	}
	return nil
}

// dropCapabilities leaves what root needs for its own files, processes and
// ports. Without the rest it can change neither mounts nor network.
func dropCapabilities() error {
	// Leave the user's kernel keyring; a kernel without keyrings has none.
	_, _ = unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0)

	kept := []uintptr{
		unix.CAP_CHOWN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_FSETID, unix.CAP_KILL,
		unix.CAP_SETGID, unix.CAP_SETUID, unix.CAP_NET_BIND_SERVICE, unix.CAP_NET_RAW,
	}
	for capability := uintptr(0); ; capability++ {
		if slices.Contains(kept, capability) {
			continue
		}
		err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0)
		if errors.Is(err, unix.EINVAL) { // Past the last one that this kernel knows.
			return unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		} else if err != nil {
			return fmt.Errorf("dropping capability %d: %w", capability, err)
		}
	}
}
