//! Tests the manual: its Rust blocks are doctests here, and the rest is in `pages.rs`.

#[cfg(test)]
mod pages;

macro_rules! pages_with_rust {
    ($($module:ident = $path:literal,)*) => {
        $(
            #[cfg(doctest)]
            #[doc = include_str!(concat!("../../", $path))]
            mod $module {}
        )*

        #[cfg(test)]
        const DOCTESTED: &[&str] = &[$($path),*];
    };
}

pages_with_rust! {
    readme = "README.md",
    embedding = "docs/embedding.md",
    lookout = "docs/lookout.md",
    monitor = "docs/monitor.md",
    observe = "docs/observe.md",
    privacy = "docs/privacy.md",
    sentinel = "docs/sentinel.md",
    sentinel_checkpoints = "docs/sentinel-checkpoints.md",
    watch = "docs/watch.md",
}
