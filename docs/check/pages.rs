use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

#[derive(Default)]
struct Page {
    path: PathBuf,
    /// Each fenced block's info string and text.
    blocks: Vec<(String, String)>,
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

fn read(path: PathBuf) -> Page {
    let text = fs::read_to_string(&path).unwrap();
    let mut page = Page { path, ..Page::default() };
    let mut events = Parser::new_ext(&text, Options::ENABLE_TABLES);
    while let Some(event) = events.next() {
        let Event::Start(tag) = event else { continue };
        let end = Event::End(tag.to_end());
        let inner = events.by_ref().take_while(|event| *event != end).filter_map(words);
        if let Tag::CodeBlock(CodeBlockKind::Fenced(info)) = tag {
            page.blocks.push((info.into_string(), inner.collect()));
        }
    }
    page
}

fn words(event: Event) -> Option<String> {
    if let Event::Text(text) | Event::Code(text) = event { Some(text.into_string()) } else { None }
}

fn pages() -> Vec<Page> {
    let folders = [root().to_owned(), root().join("docs")];
    let paths = folders.iter().flat_map(|it| it.read_dir().unwrap()).map(|it| it.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|it| it == "md")).map(read).collect()
}

#[test]
fn every_rust_block_is_a_doctest() {
    for page in pages() {
        for (info, _) in page.blocks.iter().filter(|(info, _)| info.starts_with("rust")) {
            let listed = crate::DOCTESTED.iter().any(|path| page.path == root().join(path));
            assert!(listed, "add {:?} to docs/check/lib.rs", page.path);
            assert!(!info.contains("ignore"), "{:?} has an ignored block", page.path);
        }
    }
}

#[test]
fn the_engines_accept_the_json_and_toml_blocks() {
    let mut checked = 0;
    for page in pages() {
        let name = page.path.file_name().unwrap().to_str().unwrap();
        for (info, text) in page.blocks.iter().filter(|(info, _)| info == "json" || info == "toml")
        {
            let result = if info == "json" { accept_json(name, text) } else { accept_toml(text) };
            result.unwrap_or_else(|error| panic!("{name}: {error}\n{text}"));
            checked += 1;
        }
    }
    assert!(checked > 0);
}

fn accept_json(page: &str, text: &str) -> Result<(), Box<dyn std::error::Error>> {
    let json: serde_json::Value = serde_json::from_str(text)?;
    let watch_tool = if json["cmd"].is_null() { "watch_create" } else { "process_start" };
    match page {
        "watch.md" => drop(watch_core::tools::Request::parse(watch_tool, &json)?),
        "monitor.md" => drop(monitor_core::Spec::from_json(&json)?),
        _ => {}
    }
    Ok(())
}

/// The sentinel's configuration is the only TOML that the manual shows.
fn accept_toml(text: &str) -> Result<(), Box<dyn std::error::Error>> {
    sentinel_core::Config::from_toml(text)?;
    Ok(())
}
