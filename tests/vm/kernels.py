"""Kernels to boot: Debian's, unpacked under build/ and never installed, or any image."""

import lzma
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from support.mpis import BUILD

DEBIAN = {"6.1": "linux-image-amd64", "6.12": "linux-image-6.12-amd64"}
# What mounting the host's folders takes, in the order of loading. A kernel may have any built in.
MODULES = (
    *("virtio_ring", "virtio", "virtio_pci_legacy_dev", "virtio_pci_modern_dev", "virtio_pci"),
    *("netfs", "fscache", "9pnet", "9pnet_virtio", "9p"),
)


@dataclass(frozen=True)
class Kernel:
    image: Path
    modules: tuple = ()


def unpack(package, folder):
    """Makes the folder, with the image and the modules of a kernel's .deb file."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        wanted = ["./boot/vmlinuz-*", "*/drivers/virtio/*", "*/fs/*", "*/net/9p/*"]
        reader = ["dpkg-deb", "--fsys-tarfile", package]
        with subprocess.Popen(reader, stdout=subprocess.PIPE) as archive:
            command = ["tar", "-x", "-C", scratch, "--wildcards", *wanted]
            subprocess.run(command, stdin=archive.stdout, check=True)
        kept = Path(scratch) / "kept"
        kept.mkdir()
        next(Path(scratch).glob("boot/vmlinuz-*")).rename(kept / "image")
        for module in list(Path(scratch).rglob("*.ko*")):
            name, code = module.name.split(".")[0], module.read_bytes()
            if name in MODULES:
                code = lzma.decompress(code) if module.suffix == ".xz" else code
                (kept / f"{name}.ko").write_bytes(code)
        kept.rename(folder)


def unpacked(folder):
    modules = (folder / f"{name}.ko" for name in MODULES)
    return Kernel(folder / "image", tuple(filter(Path.exists, modules)))


def is_offered(package):
    return not subprocess.run(["apt-cache", "show", package], capture_output=True).returncode


def debian(series):
    """The newest kernel of the series that apt offered when it was first asked for."""
    folder = BUILD / "vm" / series
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        needs = subprocess.check_output(["apt-cache", "depends", DEBIAN[series]], text=True)
        package = re.search(r"Depends: (linux-image-\S+)", needs)[1]
        with tempfile.TemporaryDirectory(dir=folder.parent) as downloads:
            command = ["apt-get", "-qq", "-o", "APT::Sandbox::User=root", "download", package]
            subprocess.run(command, cwd=downloads, check=True)
            unpack(next(Path(downloads).glob("*.deb")), folder)
    return unpacked(folder)


def named(name):
    """A Debian series, a folder that unpack() made, or an image with 9p and virtio built in."""
    if name in DEBIAN:
        return debian(name)
    path = Path(name).resolve()
    if not path.exists():
        raise FileNotFoundError(f"{name} is no kernel image, nor one of {', '.join(DEBIAN)}")
    return unpacked(path) if path.is_dir() else Kernel(path)
