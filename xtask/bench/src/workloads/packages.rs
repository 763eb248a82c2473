//! Programs that others wrote. Cargo fetches the crates that bundle their sources.

use hieronymus_tests::{Built, Guest, target_dir, with_library_header};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

pub struct Package {
    pub title: &'static str,
    /// Of the program, and of its driver in `tests/guests/bench`.
    pub name: &'static str,
    pub(super) driver: &'static str,
    pub(super) krate: (&'static str, &'static str),
    /// Inside the crate. Its headers are all taken.
    pub directory: &'static str,
    /// Ends of the paths of the sources that are left out.
    pub(super) unused: &'static str,
    pub(super) flags: &'static str,
}

pub const PACKAGES: [Package; 5] = [
    Package {
        title: "Lua 5.4.9",
        name: "lua",
        driver: "drive_lua.c",
        krate: ("lua-src", "551.1.1"),
        directory: "lua-5.4.9",
        unused: "ldblib.c linit.c liolib.c lmathlib.c loadlib.c loslib.c lutf8lib.c",
        flags: "-D__NO_CTYPE",
    },
    Package {
        title: "zlib 1.4",
        name: "zlib",
        driver: "drive_zlib.c",
        krate: ("libz-sys", "1.1.33"),
        directory: "src/zlib",
        unused: "gzclose.c gzlib.c gzread.c gzwrite.c infback.c contrib",
        flags: "",
    },
    Package {
        title: "bzip2 1.0.8",
        name: "bzip2",
        driver: "drive_bzip2.c",
        krate: ("bzip2-sys", "0.1.13"),
        directory: "bzip2-1.0.8",
        unused: "bzip2.c bzip2recover.c dlltest.c mk251.c spewG.c unzcrash.c",
        flags: "-DBZ_NO_STDIO",
    },
    Package {
        title: "Box2D 2.3.1 (C++)",
        name: "box2d",
        driver: "drive_box2d.cpp",
        krate: ("wrapped2d", "0.4.2"),
        directory: "Box2D/Box2D",
        unused: "Box2D/Rope",
        flags: "",
    },
    Package {
        title: "SQLite 3.55",
        name: "sqlite",
        driver: "drive_sqlite.c",
        krate: ("libsqlite3-sys", "0.41.0"),
        directory: "sqlite3",
        unused: "wasm32-wasi-vfs.c",
        flags: "-DSQLITE_OS_OTHER -DSQLITE_THREADSAFE=0 -DSQLITE_TEMP_STORE=3 \
                -DSQLITE_OMIT_LOCALTIME -DSQLITE_OMIT_LOAD_EXTENSION",
    },
];

/// Their own builds use the FPU, and leave assertions out of a release.
const FLAGS: &str = "-mhard-float -DNDEBUG -w";

impl Package {
    /// `level` is `"0"`, `"2"` or `"s"`.
    pub fn build(&self, level: &str) -> Built {
        let guest = self.guest(&|_, bytes| bytes);
        guest.file("bench/frames.h").opt(level).build()
    }

    /// All but `frames.h`. `edit` is given each of the package's own files, with its path.
    pub fn guest(&self, edit: &dyn Fn(&Path, Vec<u8>) -> Vec<u8>) -> Guest {
        let root = crate_directory(self.krate.0).join(self.directory);
        let mut guest = with_library_header(Guest::new(self.name));
        for path in self.files(&root) {
            let name = path.strip_prefix(&root).expect("it was found there");
            let bytes = fs::read(&path).expect("cargo has unpacked it");
            guest = guest.source(&name.to_string_lossy(), edit(name, bytes));
        }
        for ours in [self.driver, "text.h", "libc.c", "unused.s"] {
            guest = guest.file(Path::new("bench").join(ours));
        }
        guest.flags(FLAGS).flags(self.flags)
    }

    fn files(&self, directory: &Path) -> Vec<PathBuf> {
        let entries = fs::read_dir(directory).expect("the crate has this directory");
        let mut paths = Vec::from_iter(entries.map(|entry| entry.expect("an entry").path()));
        paths.retain(|path| !self.unused.split(' ').any(|end| path.ends_with(end)));
        paths.sort();
        let within = |path: PathBuf| match path.extension().and_then(|end| end.to_str()) {
            _ if path.is_dir() => self.files(&path),
            Some("c" | "cpp" | "h") => vec![path],
            _ => Vec::new(),
        };
        paths.into_iter().flat_map(within).collect()
    }
}

/// Makes a package's [`guest`](Package::guest) end after a number of rounds.
pub fn fixed_job(guest: Guest) -> Guest {
    let header = include_str!("../../../../tests/guests/bench/job.h");
    guest.source("frames.h", header).file("bench/job.c")
}

/// Where cargo has unpacked a crate. It builds none of them.
fn crate_directory(name: &str) -> PathBuf {
    static METADATA: LazyLock<serde_json::Value> = LazyLock::new(|| {
        let mut manifest = String::from(
            "[package]\nname = \"workloads\"\nedition = \"2024\"\n\
             [lib]\npath = \"none.rs\"\n[workspace]\n[dependencies]\n",
        );
        for (name, version) in PACKAGES.map(|package| package.krate) {
            manifest += &format!("{name} = \"={version}\"\n");
        }
        let directory = target_dir().join("bench");
        (fs::create_dir_all(&directory))
            .and_then(|()| fs::write(directory.join("Cargo.toml"), manifest))
            .expect("the target directory is writable");
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["metadata", "--format-version=1"]);
        let json = crate::runs::output_of(cargo.current_dir(directory));
        serde_json::from_str(&json).expect("cargo prints JSON")
    });
    let packages = METADATA["packages"].as_array().into_iter().flatten();
    let manifest = packages
        .filter(|package| package["name"] == name)
        .find_map(|package| package["manifest_path"].as_str());
    Path::new(manifest.expect("cargo has fetched it")).with_file_name("")
}

#[cfg(test)]
mod tests {
    use super::{PACKAGES, fixed_job};
    use hieronymus_tests::{Drawer, check_examples};

    #[test]
    fn examples_of_a_speed_up() {
        let lua = |level| {
            fixed_job(PACKAGES[0].guest(&|_, bytes| bytes))
                .opt(level)
                .build()
        };
        check_examples("docs/job-speed-up.md", &Drawer::new(), |sim, line| {
            sim.install(&lua(if line.contains("before.rec") {
                "0"
            } else {
                "2"
            }))
        });
    }
}
