//! Generates the gRPC servers from `proto/`, with no need for `protoc`.

use std::{env, error::Error, fs, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    let mut compiler = protox::Compiler::new(["proto"])?;
    compiler.include_imports(true).open_files([
        "callback.proto",
        "engine.proto",
        "events.proto",
        "language.proto",
        "monitor.proto",
        "provider.proto",
    ])?;
    let descriptors = Path::new(&env::var("OUT_DIR")?).join("descriptors.bin");
    fs::write(descriptors, compiler.encode_file_descriptor_set())?;
    tonic_prost_build::configure()
        .extern_path(".google.protobuf.Struct", "crate::wire::value::Struct")
        .extern_path(".google.protobuf.Value", "crate::wire::value::Node")
        .compile_fds(compiler.file_descriptor_set())?;
    Ok(())
}
