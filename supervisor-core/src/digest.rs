use sha2::{Digest, Sha256};

/// Names `text` without giving it away.
pub fn digest(text: &str) -> String {
    Sha256::digest(text)[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}
