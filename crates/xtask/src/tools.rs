//! The programs and packages that tests and benchmarks need: installed where possible, else named.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Result, ensure};

use crate::{command, run, target_dir};

/// Where a program comes from.
#[derive(Clone, Copy)]
pub enum Origin {
    Debian(&'static str),
    CondaForge(&'static str),
}

/// `PATH`, then the folders where installed programs land.
fn search_path() -> Result<Vec<PathBuf>> {
    let mut folders: Vec<PathBuf> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    folders.extend([target_dir()?.join("tools/bin"), "/usr/sbin".into()]);
    folders.extend(
        fs::read_dir("/usr/lib/postgresql")
            .into_iter()
            .flatten()
            .flatten()
            .map(|version| version.path().join("bin")),
    );
    Ok(folders)
}

fn is_there(program: &str) -> bool {
    search_path().is_ok_and(|folders| folders.iter().any(|folder| folder.join(program).is_file()))
}

/// Debian's packages are installed only by root, and conda-forge's only with micromamba, under `target`.
pub fn need(programs: &[(&'static str, Origin)]) -> Result<()> {
    let missing = || programs.iter().filter(|(program, _)| !is_there(program));
    let debian: Vec<&str> = missing()
        .filter_map(|(_, origin)| if let Origin::Debian(package) = origin { Some(*package) } else { None })
        .collect();
    let is_root = || command("id -u").output().is_ok_and(|output| output.stdout == b"0\n");
    if !debian.is_empty() && is_there("apt-get") && is_root() {
        run(&mut command("apt-get update -q"))?;
        run(command("apt-get install -q -y --no-install-recommends")
            .args(debian)
            .env("DEBIAN_FRONTEND", "noninteractive"))?;
    }
    let conda: Vec<&str> = missing()
        .filter_map(
            |(_, origin)| if let Origin::CondaForge(package) = origin { Some(*package) } else { None },
        )
        .collect();
    if !conda.is_empty() && is_there("micromamba") {
        let prefix = target_dir()?.join("tools");
        let verb = if prefix.join("conda-meta").exists() { "install" } else { "create" };
        run(command(&format!("micromamba {verb} -q -y -c conda-forge -p")).arg(prefix).args(conda))?;
    }
    let describe = |(program, origin): &(&str, Origin)| match origin {
        Origin::Debian(package) => format!("\n  {program} (Debian's package {package})"),
        Origin::CondaForge(package) => format!(
            "\n  {program} (from its makers, or install micromamba and it will come from conda-forge's {package})"
        ),
    };
    ensure!(
        missing().next().is_none(),
        "these programs are needed on PATH:{}",
        missing().map(describe).collect::<String>()
    );
    Ok(())
}

/// Runs `install` unless it has already succeeded for this content of `list`.
fn install_once(list: &Path, mark: &Path, install: impl FnOnce() -> Result<()>) -> Result<()> {
    let wanted = fs::read(list)?;
    if fs::read(mark).ok().as_ref() != Some(&wanted) {
        install()?;
        fs::write(mark, wanted)?;
    }
    Ok(())
}

pub fn npm_install(folder: &str) -> Result<()> {
    let folder = Path::new(folder);
    install_once(&folder.join("package-lock.json"), &folder.join("node_modules/.installed"), || {
        run(command("npm ci").current_dir(folder))
    })
}

/// The interpreter of an environment with tests/requirements.txt installed.
pub fn python() -> Result<PathBuf> {
    let (list, home) = (Path::new("tests/requirements.txt"), target_dir()?.join("venv"));
    install_once(list, &home.join(".installed"), || {
        run(command("python3 -m venv").arg(&home))?;
        run(Command::new(home.join("bin/pip")).args(["install", "--quiet", "--requirement"]).arg(list))
    })?;
    Ok(home.join("bin/python"))
}

/// A command that finds those programs, and the built binary.
pub fn with_tools(line: &str) -> Result<Command> {
    let mut command = command(line);
    command
        .env("PATH", env::join_paths(search_path()?)?)
        .env("REGRANT_BIN", target_dir()?.join("release/regrant"));
    Ok(command)
}
