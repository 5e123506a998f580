//! A runner whose text leaves out the values, and whose reports have them. `gradlew` is a stand-in
//! that prints and writes as Gradle does.

use crate::gated;
use crate::project::Project;

const GRADLEW: &str = "#!/bin/sh
mkdir -p shop/build/test-results/test
[ -e ../report.xml ] && cp ../report.xml shop/build/test-results/test/TEST-CartTest.xml
echo 'CartTest > total() FAILED'
echo '    org.opentest4j.AssertionFailedError at CartTest.java:12'
echo '2 tests completed, 1 failed'
exit 1";

fn report_total(project: &Project, total: u32) {
    let message = format!("expected: &lt;41&gt; but was: &lt;{total}&gt;");
    let report = format!(
        r#"<testsuite name="CartTest" tests="2" failures="1">
  <testcase name="empty()" classname="CartTest"/>
  <testcase name="total()" classname="CartTest">
    <failure message="{message}" type="AssertionFailedError">AssertionFailedError: {message}
	at CartTest.total(CartTest.java:12)</failure>
  </testcase>
</testsuite>"#
    );
    project.write("../report.xml", &report);
}

fn with_gradle() -> Project {
    let project = gated("cmd = './gradlew test'");
    project.write(".gitignore", "build/");
    project.write("gradlew", GRADLEW);
    project.sh("chmod +x gradlew");
    report_total(&project, 977);
    project
}

#[test]
fn the_values_come_from_a_modules_report() {
    let project = with_gradle();
    let text = project.json("verify").1["text"].to_string();
    assert!(text.contains("<41> but was: <977>") && text.contains("CartTest.java:12"), "{text}");

    assert_eq!(project.outcome("verify --accept"), "known_failures");
    assert_eq!(project.outcome("verify"), "known_failures");
    report_total(&project, 978);
    assert_eq!(project.outcome("verify"), "failed");
}

#[test]
fn the_report_of_an_earlier_run_is_not_read() {
    let project = with_gradle();
    project.sh("./gradlew; rm ../report.xml; touch -t 202001010000 shop/build/test-results/test/*");
    let text = project.json("verify").1["text"].to_string();
    assert!(text.contains("total() FAILED") && !text.contains("977"), "{text}");
}
