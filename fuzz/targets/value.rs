#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| plumb_host::laws::value(input));
