//! No request, policy or reading makes the core panic, and a normalised request is in its normal form. The three are on a line each.
#![no_main]

use regrant_core::{Instant, admit_request, check_approval, normalise_request};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut lines = text.lines();
    let [request, policy, reading] = [(); 3].map(|()| lines.next().unwrap_or_default());
    let _ = check_approval(request, policy);
    let _ = admit_request(request, policy, reading, Instant::from_micros(0).unwrap());
    // A parent's token is left out of the normal form, which is then no request.
    if let Ok(normalised) = normalise_request(request)
        && !normalised.contains(r#""source":"""#)
    {
        assert_eq!(normalise_request(&normalised).as_ref(), Ok(&normalised));
    }
});
