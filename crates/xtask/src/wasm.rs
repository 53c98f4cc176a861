//! Builds the committed WebAssembly, and tells when it is older than its sources.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use sha2::{Digest, Sha256};

use crate::{command, run, target_dir, tools::npm_install};

const COMPONENT: &str = "host/assets/regrant.wasm";
const WIT: &str = "host/assets/regrant.wit";
const BINDINGS: &str = "pkg/wasm";
/// The digest of the sources and of what was built from them.
const STAMP: &str = "host/assets/regrant.stamp";
const SOURCES: [&str; 5] =
    ["crates/json/src", "crates/core/src", "crates/component/src", "crates/component/wit", "crates/js/src"];

pub fn build() -> Result<()> {
    add_target()?;
    let home = env::home_dir().unwrap_or_default();
    let cargo_home = env::var_os("CARGO_HOME").map_or_else(|| home.join(".cargo"), PathBuf::from);
    let mut remaps = vec![(home, "/home"), (env::current_dir()?, "/regrant")];
    remaps.extend(
        fs::read_dir(cargo_home.join("registry/src"))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| (entry.path(), "/crates")),
    );
    let flags: Vec<_> =
        remaps.iter().map(|(from, to)| format!("--remap-path-prefix={}={to}", from.display())).collect();
    let compile = |package: &str, profile: &str| {
        let mut cargo = command(&format!(
            "cargo build --locked --target wasm32-unknown-unknown --profile {profile} -p {package}"
        ));
        run(cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")))?;
        anyhow::Ok(
            target_dir()?
                .join(format!("wasm32-unknown-unknown/{profile}/{}.wasm", package.replace('-', "_"))),
        )
    };

    let module = fs::read(compile("regrant-component", "wasm")?)?;
    fs::write(
        COMPONENT,
        wit_component::ComponentEncoder::default().validate(true).module(&module)?.encode()?,
    )?;
    fs::copy("crates/component/wit/regrant.wit", WIT)?;
    wasm_bindgen_cli_support::Bindgen::new()
        .input_path(compile("regrant-js", "wasm-small")?)
        .out_name("core")
        .web(true)?
        .typescript(true)
        .omit_default_module_path(true)
        .remove_name_section(true)
        .remove_producers_section(true)
        .generate(BINDINGS)?;
    fs::write(STAMP, digest()?)?;
    for package in [".", "pkg/playground"] {
        npm_install(package)?;
        run(command("npm run bundle").current_dir(package))?;
    }
    Ok(())
}

pub fn add_target() -> Result<()> {
    let libraries = command("rustc --print target-libdir --target wasm32-unknown-unknown").output()?.stdout;
    if Path::new(String::from_utf8(libraries)?.trim()).exists() {
        return Ok(());
    }
    run(&mut command("rustup target add wasm32-unknown-unknown"))
}

pub fn check_fresh() -> Result<()> {
    ensure!(
        fs::read_to_string(STAMP)? == digest()?,
        "the committed WebAssembly does not match its sources: run `cargo xtask wasm`"
    );
    Ok(())
}

fn digest() -> Result<String> {
    let mut files = vec![PathBuf::from(COMPONENT), PathBuf::from(WIT)];
    let mut folders: Vec<PathBuf> = SOURCES.into_iter().chain([BINDINGS]).map(PathBuf::from).collect();
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.is_dir() { folders.push(path) } else { files.push(path) }
        }
    }
    files.sort();
    let mut hash = Sha256::new();
    for file in files {
        hash.update(Sha256::digest(fs::read(file)?));
    }
    Ok(format!("{:x}\n", hash.finalize()))
}
