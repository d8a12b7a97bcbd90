//! Generates the gRPC client from `proto/`, with no need for `protoc`.

use std::{env, error::Error, fs, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    let mut compiler = protox::Compiler::new(["proto"])?;
    compiler.open_file("tfplugin5.proto")?;
    let descriptors = Path::new(&env::var("OUT_DIR")?).join("descriptors.bin");
    fs::write(descriptors, compiler.encode_file_descriptor_set())?;
    tonic_prost_build::configure()
        .build_server(false)
        .bytes(".tfplugin5.Schemas")
        .compile_fds(compiler.file_descriptor_set())?;
    Ok(())
}
