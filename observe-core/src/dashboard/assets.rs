//! The fixed list of files that the dashboard serves, built into the binary.

macro_rules! assets {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../web/", $name)))),*]
    };
}

const ASSETS: &[(&str, &str)] = assets![
    "index.html",
    "icon.svg",
    "theme.css",
    "layout.css",
    "views.css",
    "main.js",
    "api.js",
    "charts.js",
    "dom.js",
    "format.js",
    "insights.js",
    "place.js",
    "route.js",
    "run.js",
    "runs.js",
    "sidebar.js",
    "timeline.js"
];

/// The content type and the text of the asset at `path`.
pub(super) fn find(path: &str) -> Option<(&'static str, &'static str)> {
    let wanted = if path == "/" { "index.html" } else { path.strip_prefix("/assets/")? };
    let (name, text) = ASSETS.iter().find(|(name, _)| *name == wanted)?;
    let kind = match name.rsplit('.').next()? {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Some((kind, text))
}
