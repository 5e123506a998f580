use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

#[derive(Default)]
struct Page {
    path: PathBuf,
    /// Each fenced block's info string and text.
    blocks: Vec<(String, String)>,
    links: Vec<String>,
    anchors: Vec<String>,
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
        match tag {
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => {
                page.blocks.push((info.into_string(), inner.collect()));
            }
            Tag::Heading { .. } => page.anchors.push(anchor(&inner.collect::<String>())),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                page.links.push(dest_url.into_string());
            }
            _ => {}
        }
    }
    page
}

fn words(event: Event) -> Option<String> {
    if let Event::Text(text) | Event::Code(text) = event { Some(text.into_string()) } else { None }
}

fn anchor(heading: &str) -> String {
    let dropped = |c: char| !c.is_alphanumeric() && !"-_".contains(c);
    heading.to_lowercase().replace(' ', "-").replace(dropped, "")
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
        "watch.md" => drop(watch_core::tools::Request::from_json(watch_tool, &json)?),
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

#[test]
fn relative_links_lead_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in pages() {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target =
                if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            let has_heading = || read(target.clone()).anchors.iter().any(|it| it == heading);
            if !target.exists() || !(heading.is_empty() || has_heading()) {
                broken.push(format!("{}: {link}", page.path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
