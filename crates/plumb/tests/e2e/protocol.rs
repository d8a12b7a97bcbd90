//! Our `.proto` files against the descriptors that the official SDK ships.

use std::{io::Write as _, process::Command};

use crate::support::{python_environment, repository};

#[test]
fn every_message_field_and_method_is_the_sdks() {
    let mut ours = tempfile::NamedTempFile::new().unwrap();
    ours.write_all(plumb_host::FILE_DESCRIPTOR_SET).unwrap();
    let output = Command::new(python_environment().join("bin/python"))
        .arg(repository("crates/plumb/tests/e2e/compare_descriptors.py"))
        .arg(ours.path())
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(report.contains("same pulumirpc.RegisterResourceRequest.object\n"), "{report}");
    assert!(report.contains("same pulumirpc.LanguageRuntime.Run\n"), "{report}");
    assert_eq!(
        report.lines().filter(|line| !line.starts_with("same ")).collect::<Vec<_>>(),
        [""; 0]
    );
}
