#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| plumb_core::laws::urn(input));
