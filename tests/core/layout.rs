//! The modules import only downward.

use std::fs;
use std::path::Path;

use crate::common::in_repository;

fn sources(path: &Path, each: &mut impl FnMut(&Path, &str)) {
    if path.is_dir() {
        fs::read_dir(path).unwrap().for_each(|entry| sources(&entry.unwrap().path(), each));
    } else if path.is_file() && path.extension().is_some_and(|extension| extension == "rs") {
        each(path, &fs::read_to_string(path).unwrap());
    }
}

#[test]
fn a_module_imports_only_from_those_declared_before_it() {
    let root = fs::read_to_string(in_repository("src/lib.rs")).unwrap();
    let modules: Vec<_> =
        root.lines().filter_map(|line| line.split_once("mod ")?.1.strip_suffix(';')).collect();
    assert!(modules.len() > 4);
    for (rank, module) in modules.iter().enumerate() {
        for path in [format!("src/{module}"), format!("src/{module}.rs")] {
            sources(&in_repository(&path), &mut |file, text| {
                for higher in &modules[rank + 1..] {
                    assert!(
                        !text.contains(&format!("crate::{higher}::")),
                        "{} imports {higher}",
                        file.display()
                    );
                }
            });
        }
    }
}
