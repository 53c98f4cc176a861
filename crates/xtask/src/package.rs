//! Packages the workspace, and installs and runs the result outside the checkout.

use std::{env, fs};

use anyhow::Result;

use crate::{command, run, target_dir};

const LIBRARIES: [&str; 5] =
    ["regrant-json", "regrant-core", "regrant-gate", "regrant-sources", "regrant-store"];

pub fn check() -> Result<()> {
    let (folder, target) = (tempfile::tempdir()?, target_dir()?);
    let packages = || LIBRARIES.into_iter().chain(["regrant"]);
    let unpacked = |package: &str| format!("{package}-{}", env!("CARGO_PKG_VERSION"));

    // Cargo's own verification would build each again in debug. The install below builds them all.
    let mut package = command("cargo package --locked --allow-dirty --no-verify --exclude-lockfile");
    run(package.args(packages().flat_map(|package| ["-p", package])))?;
    for package in packages() {
        let archive = target.join(format!("package/{}.crate", unpacked(package)));
        // With the present time, so that an earlier build of other sources is not taken for this one.
        run(command("tar --extract --touch --file").arg(archive).current_dir(&folder))?;
    }
    // The same versions of other crates, so that their builds are shared.
    fs::copy("Cargo.lock", folder.path().join("Cargo.lock"))?;
    let patches = LIBRARIES.map(|package| format!("{package}.path = \"{}\"\n", unpacked(package))).concat();
    // Optimising them would take minutes, and show nothing more.
    let profiles: String = packages().map(|package| format!("{package}.opt-level = 0\n")).collect();
    let workspace = format!(
        "[workspace]\nresolver = \"3\"\nmembers = [\"{}\"]\n[profile.release]\nstrip = \"debuginfo\"\noverflow-checks = true\n[profile.release.package]\n{profiles}[patch.crates-io]\n{patches}",
        unpacked("regrant")
    );
    fs::write(folder.path().join("Cargo.toml"), workspace)?;

    // With tokio as the tests have it, so that all that depends on it is shared too.
    let mut install = command(&format!(
        "cargo install --locked --features tokio/test-util --root . --path {} --target-dir",
        unpacked("regrant")
    ));
    run(install.arg(&target).current_dir(&folder))?;
    run(std::process::Command::new(folder.path().join("bin/regrant")).arg("demo").current_dir(&folder))
}
