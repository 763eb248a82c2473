//! The cargo command for the guest workspace.

use crate::wrapper;
use anyhow::{Context, Result, ensure};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

pub(crate) const TARGET: &str = "powerpc-amigaos4";
pub(crate) const LINKER_SCRIPT: &str = "native/amigaos4.ld";

/// The target has no prebuilt `core`, so cargo builds it. That is unstable, and the reason for
/// `RUSTC_BOOTSTRAP`; the sources themselves are stable Rust.
const BUILD_STD: [&str; 3] = [
    "-Zbuild-std=core,alloc",
    "-Zbuild-std-features=compiler-builtins-mem",
    "-Zjson-target-spec",
];

/// Names and lines go into every build; what ships is stripped afterwards.
const PROFILE: [&str; 2] = [
    "--config=profile.release.debug='limited'",
    "--config=profile.release.strip=false",
];

/// What an outer cargo or its user has set for the PC's build, and must not reach this one.
const FOREIGN_VARIABLES: [&str; 7] = [
    "CARGO_BUILD_TARGET",
    "CARGO_CFG_",
    "CARGO_FEATURE_",
    "CARGO_PKG_",
    "CARGO_PROFILE_",
    "CLIPPY_",
    "RUSTC_WORKSPACE_WRAPPER",
];

/// The workspace of `native/Cargo.toml`, and where it is built.
pub struct Workspace {
    pub(crate) project: PathBuf,
    pub(crate) target_dir: PathBuf,
    this_program: PathBuf,
}

impl Workspace {
    /// Builds under `guest/` in the directory that `target_dir` gives for the project's root.
    ///
    /// Call this first in `main`: the guest's cargo starts the calling program again as a wrapper
    /// of the compiler, and in that process this function does not return.
    pub fn open(target_dir: impl FnOnce(&Path) -> PathBuf) -> Result<Self> {
        wrapper::serve();
        let project = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
        let project = project.context("this crate lies in the project's xtask/")?;
        Ok(Self {
            project: project.to_owned(),
            target_dir: target_dir(project).join("guest"),
            this_program: env::current_exe()?,
        })
    }

    /// The root of the checkout.
    pub fn project(&self) -> &Path {
        &self.project
    }

    /// `cargo build`, `check`, `clippy` or the like for the Amiga, ready for more arguments.
    pub fn cargo(&self, subcommand: &str) -> Result<Command> {
        ensure!(
            has_rust_src()?,
            "the Amiga program is built from Rust's library sources, which are not installed.\n\
             Install them with: rustup component add rust-src"
        );
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        for (name, _) in env::vars_os() {
            let text = name.to_string_lossy();
            if FOREIGN_VARIABLES
                .iter()
                .any(|prefix| text.starts_with(prefix))
            {
                cargo.env_remove(&name);
            }
        }
        wrapper::install(&mut cargo, &self.this_program);
        let native = self.project.join("native");
        cargo
            .current_dir(&native)
            .env("RUSTC_BOOTSTRAP", "1")
            // An incremental build inlines less, and so is another program.
            .env("CARGO_INCREMENTAL", "0")
            .env("CARGO_ENCODED_RUSTFLAGS", self.rustflags()?.join("\x1f"))
            .env("CARGO_TARGET_DIR", &self.target_dir)
            .env("CARGO_BUILD_BUILD_DIR", &self.target_dir)
            .args([subcommand, "--release", "--target"])
            .arg(native.join(format!("{TARGET}.json")))
            .args(BUILD_STD)
            .args(PROFILE);
        Ok(cargo)
    }

    fn rustflags(&self) -> Result<Vec<String>> {
        let script = self.project.join(LINKER_SCRIPT);
        // Cargo does not watch the linker script, but it does watch the flags.
        let mut hasher = DefaultHasher::new();
        fs::read(&script).context(LINKER_SCRIPT)?.hash(&mut hasher);
        let mut flags = vec![
            "-Csymbol-mangling-version=v0".to_owned(),
            // It is 60 KB that only failed assertions would use, and their places say enough.
            "-Zfmt-debug=none".to_owned(),
            format!("-Clink-arg=-T{}", script.display()),
            format!("--cfg=linker_script_{:x}", hasher.finish()),
        ];
        let cargo_home = env::var_os("CARGO_HOME").map(PathBuf::from);
        let cargo_home = cargo_home.or_else(|| Some(env::home_dir()?.join(".cargo")));
        let registries = cargo_home.and_then(|home| fs::read_dir(home.join("registry/src")).ok());
        let registries = registries.into_iter().flatten().flatten();
        // Where several match, the last wins.
        let prefixes = [(rust_src()?, "rust"), (self.project.clone(), "")].into_iter();
        for (from, to) in prefixes.chain(registries.map(|registry| (registry.path(), "crates"))) {
            flags.push(format!("--remap-path-prefix={}={to}", from.display()));
        }
        Ok(flags)
    }
}

fn rust_src() -> Result<PathBuf> {
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    let output = rustc.args(["--print", "sysroot"]).output();
    let sysroot = String::from_utf8(output.context("cannot run rustc")?.stdout)?;
    Ok(Path::new(sysroot.trim_end()).join("lib/rustlib/src/rust"))
}

/// Whether the toolchain's `rust-src` component is installed.
pub fn has_rust_src() -> Result<bool> {
    Ok(rust_src()?.join("library/Cargo.lock").exists())
}
