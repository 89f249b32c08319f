//! Each package of the core uses only the packages before it.

use std::fs;
use std::path::Path;

const LAYERS: [&str; 11] = [
    "simd", "base", "store", "input", "rows", "engine", "metrics", "oneshot", "state", "study",
    "cluster",
];

/// A file may name its own layer and earlier ones. Unit tests, which end a file, may name any.
fn check(path: &Path, allowed: &[&str]) {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().for_each(|file| check(&file.unwrap().path(), allowed));
    }
    let text = fs::read_to_string(path).unwrap();
    let code = text.split("#[cfg(test)]").next().unwrap();
    assert!(!code.contains("super::super"), "{} hides a path from this test", path.display());
    for rest in code.split("crate::").skip(1) {
        let used = rest.split([':', ';']).next().unwrap();
        assert!(allowed.contains(&used), "{} must not use crate::{used}", path.display());
    }
}

#[test]
fn no_layer_uses_a_later_one() {
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap() {
        let path = entry.unwrap().path();
        match LAYERS.iter().position(|layer| path.ends_with(layer)) {
            Some(layer) => check(&path, &LAYERS[..=layer]),
            None => assert!(path.ends_with("lib.rs"), "{} is in no layer", path.display()),
        }
    }
}
