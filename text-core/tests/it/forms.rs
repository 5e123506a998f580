//! The ways in which commands, code and files hold a password. `§` marks where it goes.

use serde_json::json;
use text_core::{REDACTED, Redactor};

/// Put together at run time, so that no scanner finds a secret in this file.
fn passwords() -> [String; 2] {
    [["Hq4", "nWz82", "Lcy5k", "Td6"].concat(), ["Tulip", "Field", "-42!"].concat()]
}

/// Only the password goes, whether the lines come together or one at a time.
#[track_caller]
fn assert_found(forms: &[&str]) {
    let mut wrong = Vec::new();
    for (form, password) in forms.iter().flat_map(|form| passwords().map(|it| (form, it))) {
        let text = form.replace('§', &password);
        let mut stream = Redactor::new().stream();
        let by_line: Vec<_> = text.split('\n').map(|line| stream.line(line)).collect();
        assert_eq!(by_line.join("\n"), Redactor::new().redact(&text));
        if by_line.join("\n") != form.replace('§', REDACTED) {
            wrong.push(by_line.join("\n"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[track_caller]
fn assert_kept(texts: &[&str]) {
    let clean = texts.iter().map(|text| (text, Redactor::new().redact(text)));
    let altered: Vec<_> = clean.filter(|(text, clean)| *text != clean).map(|it| it.1).collect();
    assert!(altered.is_empty(), "{altered:#?}");
}

#[test]
fn arguments_of_programs() {
    assert_found(&[
        "curl -fsSLu ci:§ https://ci.internal",
        "curl --user='ci:§' https://ci.internal",
        "curl -X POST \\\n  -H 'Accept: */*' \\\n  --user ci:§ \\\n  https://ci.internal",
        "mysql -h db \\\n  -p§ shop",
        "mysql -uroot -p'§' shop",
        "mysqladmin -u root password §",
        "Command '['podman', 'login', '-p', '§', 'registry']' returned 125",
        r#"args: ["curl","-u","ci:§","https://ci.internal"]"#,
        "htpasswd -cbB /etc/nginx/users ci §",
        "htpasswd -nb ci § > users",
        "unzip -qP § dump.zip",
        "7z x -p§ dump.7z",
        "openssl enc -aes-256-cbc -k § -in dump",
        "openssl pkcs12 -export -passout pass:§",
        "redis-cli -h cache auth default §",
        "rabbitmqctl add_user shop §; echo done",
        "smbclient //files/share -U ci%§",
        "sqlplus -s shop/§@orders @report.sql",
        "kubectl create secret generic db --from-literal=first=§",
        "twine upload -u ci -p § dist/*",
        "sshpass -p § ssh ci@host",
        "http -a ci:§ ci.internal/jobs",
        "xfreerdp3 /u:ci /p:§ /v:desk",
    ]);
    assert_kept(&[
        "Command '['podman', 'run', '--name', 'mongo', '-p', '27017:27017']' returned 125",
        "curl -u \"$CI_USER:$CI_PASSWORD\" https://ci.internal",
        "curl -sS https://ci.internal | sort -u a:b",
        "htpasswd -c users ci",
        "zip -r dump.zip data; cp -P one two",
        "gzip -P level9",
        "openssl req -key server.pem -check file2024",
        "redis-cli get auth",
    ]);
}

#[test]
fn input_of_programs() {
    assert_found(&[
        "echo -n § | helm registry login -u ci --password-stdin registry",
        "printf '%s\\n' '§' | sudo -u root -kS make install",
        "echo \"ci:§\" | chpasswd",
        "gh auth login --with-token <<< '§'",
        "sudo -S true <<<§",
        "echo § | su -c id",
        "Password for user shop: §",
    ]);
    assert_kept(&[
        "echo \"${TOKEN}\" | docker login --password-stdin",
        "echo release-2024 | sudo tee -S /etc/motd",
        "echo version2 | sort; docker login --password-stdin < key",
    ]);
}

#[test]
fn quotes_inside_quotes() {
    assert_found(&[
        r"ssh db 'dump --password '\''§'\'' shop'",
        r#"ssh db 'dump --password '"'"'§'"'"''"#,
        r#"sh -c 'PGPASSWORD='"'"'§'"'"' psql'"#,
        r"sh -c 'mysql -p'\''§'\'' shop'",
        r"sh -c 'curl -u '\''ci:§'\'' host'",
        r"ssh a 'ssh b '\''dump --password '\''\'\'''\''§'\''\'\'''\'''\'''",
        r#"{"cmd":"ssh db 'dump --password '\\''§'\\'''"}"#,
        r#"ssh db "dump --password \"§\" shop""#,
        "dump --password $'§'",
    ]);
    for text in [r"dump --password 'it'\''s-mine' shop", "dump --password 'it''s-mine' shop"] {
        assert_eq!(Redactor::new().redact(text), "dump --password '[REDACTED]' shop");
    }
    assert_kept(&[
        r"sh -c 'dump --password '\'''\'' --user '\''ci'\'''",
        r#"password="", user="""#,
    ]);
}

#[test]
fn the_words_of_a_command_are_redacted_before_they_are_quoted() {
    let shown = |words: &[&str]| Redactor::new().clean_command(words).to_string();
    assert_eq!(
        shown(&["sh", "-c", "dump --password 'open sesame' && echo 'done'"]),
        r"sh -c 'dump --password '\''[REDACTED]'\'' && echo '\''done'\'''"
    );
    assert_eq!(
        shown(&["dump", "--password", "it's \"my\" own", "-v"]),
        "dump --password [REDACTED] -v"
    );
    assert_eq!(shown(&["dump", "--password=it's mine", "a b"]), "dump --password=[REDACTED] 'a b'");
    assert_eq!(shown(&["mysql", "-pit's;mine", ""]), "mysql -p[REDACTED] ''");
    assert_eq!(
        shown(&["sh", "-c", "DB_PASSWORD=letmein make it"]),
        "sh -c 'DB_PASSWORD=[REDACTED] make it'"
    );
    assert_eq!(
        shown(&["sh", "-c", "psql postgres://ci:letmein@db/shop -l"]),
        "sh -c 'psql postgres://ci:[REDACTED]@db/shop -l'"
    );
}

#[test]
fn connection_strings() {
    assert_found(&[
        "DSN=orders;UID=shop;PWD={§}",
        "jdbc:sqlserver://db;password={§};encrypt=true",
        "jdbc:oracle:oci:shop/§@//db:1521/orders",
        "connecting as shop/§@//db:1521/orders",
        "db:5433:*:shop:§",
        "*:*:*:shop:§",
        "pool.internal:25060:orders:shop:§",
        "echo 'localhost:5432:orders:shop:§' > ~/.pgpass",
    ]);
    assert_eq!(Redactor::new().redact("UID=a;PWD={x;y}}z 1};A=b"), "UID=a;PWD={[REDACTED]};A=b");
    assert_kept(&[
        "jdbc:oracle:thin:@//db:1521/orders",
        "f\"Server=db;UID={user};PWD={db_password};\"",
        "Server=db;Password={0};",
        "lib/cart.c:5432:9:note:declared",
        "hostname:port:database:username:password",
        "fe80:5432:abcd:ef01:2345:6789:abcd:ef01",
    ]);
}

#[test]
fn code_and_sql() {
    assert_found(&[
        "ALTER USER 'shop'@'%' IDENTIFIED WITH caching_sha2_password BY '§';",
        "CREATE USER shop IDENTIFIED BY §;",
        "SET PASSWORD FOR 'shop'@'%' = '§';",
        "create user shop\n  identified by '§'",
        "INSERT INTO users (id, at, `password`) VALUES (1, now(), '§'), (2, now(), '§');",
        "$db = mysqli_connect('db', 'shop', '§', 'orders');",
        "$db = new PDO($dsn, 'shop', '§');",
        "session.auth = ('ci', '§')",
        "httpx.get(url, auth=HTTPBasicAuth(user, \"§\"))",
        "request.basic_auth(\"ci\", Some(\"§\"))",
        "smtp.login('ci@shop.test', '§')",
        "DriverManager.getConnection(url, \"shop\", \"§\");",
        "source.setPassword(\"§\");",
        "ConvertTo-SecureString -String '§' -AsPlainText",
    ]);
    assert_kept(&[
        "session.auth = (name, secret)",
        "auth: ['basic', 'oauth2']",
        "the row is identified by sha256sum",
        "Can't locate revision identified by '4be81f07a2c9'",
        "INSERT INTO users (name, password) VALUES ('ci2024', $1), ('bo', :password);",
        "cannot open config/master.key (Crypto::AES::BadPaddingError)",
        "this.oauth2AccessToken = oauth2AccessToken;",
        "psk: Uint8Array;",
        "const token = ++this.lastToken;",
        "names = ['OPT_PASSWORD', 'OPT_READ_DATA']",
        "vault.getPassword(\"orders-db-2\")",
    ]);
}

#[test]
fn values_below_their_names() {
    assert_found(&[
        "db:\n  password:\n    §\n  port: 5432",
        "password = \"\"\"§\"\"\"\nport = 5432",
        "password = '''§'''",
        "password: &shared §",
        "network={\n  psk=\"§\"\n}",
        "password = \"\"\"\n§\"\"\"\nport = 5432",
        "[db]\npassphrase = '''\n§\n§\n'''\nport = 5432",
        "const dbPassword =\n  '§';",
        "dump --password \\\n  §",
    ]);
    assert_kept(&[
        "password:\n  minLength: 12",
        "password:\nretry2024",
        "if not password:\n    return",
        "    password:\n        The password of the account.",
        "\"\"\"Ask for the password:\"\"\"\nvalue = ask2024",
    ]);
}

#[test]
fn several_under_one_name() {
    assert_found(&[
        "passwords = [\"§\", \"§\"]",
        "passwords:\n- §\n- '§'\nhosts:\n- build2024",
        "\"oldPasswords\": [\n  \"§\",\n  \"§\"\n],\n\"host\": \"build2024\"",
        "passwords:\n  orders: §\n  stock: \"§\"",
    ]);
    let keys = format!("api_keys: ['{}', 'second']", passwords()[0]);
    assert_eq!(Redactor::new().redact(&keys), "api_keys: ['[REDACTED]', 'second']");
    assert_kept(&[
        "secrets:\n  - orders-db-2\n  - name: Hq4nWz82Lcy5\n",
        "tokens = ['uint32', 'Identifier', '==']",
        "for word in passwords:\n    check2(word)",
    ]);
}

#[test]
fn kubernetes_secrets() {
    assert_found(&[
        "kind: Secret\nmetadata:\n  name: shop\ndata:\n  first: §\n  second: \"§\"\ntype: Opaque",
        "stringData:\n  app.ini: |\n    §\n  other: §\n---\nkind: ConfigMap\ndata:\n  mode: fast",
        "{\n  \"kind\": \"Secret\",\n  \"data\": {\n    \"first\": \"§\"\n  }\n}",
        r#"{"data":{"first":"§","second":"§"},"kind":"Secret"}"#,
    ]);
    let printed = "apiVersion: v1\ndata:\n  first: §\nkind: Secret";
    assert_eq!(
        Redactor::new().redact(&printed.replace('§', "dHVsaXBmaWVsZA==")),
        printed.replace('§', REDACTED)
    );
    assert_kept(&[
        "data:\n  mode: standard\n  level: verbose2\nkind: ConfigMap",
        r#"{"data":{"id":"a1b2c3"}}"#,
    ]);
}

#[test]
fn pairs_of_a_name_and_a_value() {
    assert_found(&[
        "--parameters ParameterKey=DBPassword,ParameterValue=§ ParameterKey=Size,ParameterValue=large",
        "[\n  {\n    \"ParameterKey\": \"DBPassword\",\n    \"ParameterValue\": \"§\"\n  }\n]",
        "- ParameterKey: MasterUserPassword\n  ParameterValue: §\n- ParameterKey: Size\n  ParameterValue: large",
        r#"[{"ParameterValue":"§","ParameterKey":"DbPassword"},{"ParameterValue":"large","ParameterKey":"Size"}]"#,
        "\"Name\": \"/shop/db/password\",\n\"Type\": \"SecureString\",\n\"Value\": \"§\",",
        "aws ssm put-parameter --name /shop/db/password --type SecureString --value §",
        "<input type=\"password\" value=\"§\">",
        "<entry key=\"db.password\">§</entry>",
        "- name: ACCESS_KEY  # from the console\n  value: §",
        "<name>db.password</name>\n<value>§</value>",
        "DBPassword:\n  Type: String\n  Description: For the shop\n  Default: §\nSize:\n  Default: large",
        "\"adminPassword\": {\n  \"value\": \"§\"\n}",
        r#""adminPassword": { "value": "§" }"#,
        "variable \"db_password\" {\n  type    = string\n  default = \"§\"\n}",
    ]);
    assert_kept(&[
        "- ParameterKey: DBPassword\n  UsePreviousValue: true\n- ParameterKey: Size\n  ParameterValue: large2",
        "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db\n      key: password\n- value: fast\n  name: MODE",
        "- Name: DB_PASSWORD\n  Value: !Ref DBPassword",
        "DBPassword:\n  NoEcho: true\nDefault: large2",
    ]);
}

#[test]
fn cells_of_tables() {
    assert_found(&[
        "| User | Password | Role |\n|---|---|---|\n| ci | § | admin2 |\n| shop | `§` | reader |\n\n| a | build2024 | c |",
        "+----+----------+\n| id | password |\n+----+----------+\n|  1 | § |\n+----+----------+",
        " usename | passwd\n---------+--------\n shop    | §\n(1 row)",
        "┃ User ┃ Password ┃\n┡━━━━━━╇━━━━━━━━━━┩\n│ ci   │ § │",
        "name,password,email\n\"Lee, Ann\",§,ann@shop.test\nbo,\"§\",bo@shop.test",
        "user\tpassword\nci\t§",
        "NAME   PASSWORD   AGE\nci     §   12days",
        "| Admin password | § |\n| Port | eth0-5432 |",
        "password | §",
        "<tr><td>Password</td><td>§</td></tr>",
        "<tr><th>User</th><th>Password</th></tr>\n<tr><td>ci</td><td class=\"a\">§</td></tr>",
    ]);
    assert_eq!(Redactor::new().redact("user,password\nci,letmein"), "user,password\nci,[REDACTED]");
    assert_kept(&[
        "| password | string | The password |\n| hostname | string | The host |",
        "| Option | Needs password |\n|---|---|\n| deploy | yes |",
        "| Token | Meaning |\n|---|---|\n| uint32 | a number |",
        "def connect(\n    user, password,\n    host, timeout,\n):",
        "login(user, password, sha256)",
        "cat password | base64",
        "import {\n  AuthToken,\n  OAuth2Config,\n}",
    ]);
}

#[test]
fn names_that_go_on_after_the_telling_word() {
    assert_found(&["SHOP_SECRET_SANDBOX=§", "export API_KEY_EU_WEST='§'", "DB_PASSWORD_REPLICA=§"]);
    assert_eq!(
        Redactor::new().redact(&format!("tokenForCi: {}", passwords()[0])),
        "tokenForCi: [REDACTED]"
    );
    assert_kept(&[
        "API_TOKEN_URL=auth2.internal/issue",
        "PASSWORD_HASHER=argon2id",
        "SECRET_KEY_ID=4f9a1c7e2b8d3f60",
        "token_issued: 2026-01-01T10:00:00Z",
        "secret_store.py:12:a1b2c3d4e5",
        "test_password_reset_v2: ok",
        "pub static kSecPrivateKeyAttrs: CFStringRef;",
    ]);
}

#[test]
fn a_token_glued_to_a_word() {
    let body = passwords()[0].repeat(3);
    for prefix in [["gh", "o_"], ["gl", "pat-"], ["xo", "xb-1-"], ["sk-", "proj-"]] {
        let text = format!("is set: true{}{body}", prefix.concat());
        assert_eq!(Redactor::new().redact(&text), "is set: true[REDACTED]");
    }
    assert_kept(&[
        "task_test_runsthewholesuiteinorderagain",
        "disk-9f86d081884c7d659a2feaa0c55ad015",
    ]);
}

#[test]
fn wide_text_is_redacted_and_stays_wide() {
    let line = "plain\nsaw DB_PASSWORD=§ here\n";
    let encodings: [fn(char) -> Vec<u8>; 3] = [
        |c| (c as u16).to_le_bytes().into(),
        |c| (c as u16).to_be_bytes().into(),
        |c| (c as u32).to_le_bytes().into(),
    ];
    for encode in encodings {
        let wide =
            |value: &str| line.replace('§', value).chars().flat_map(encode).collect::<Vec<_>>();
        let (mut stream, mut clean) = (Redactor::new().stream(), Vec::new());
        stream.push(&wide(&passwords()[0]), &mut clean);
        stream.finish(&mut clean);
        assert_eq!(clean, wide(REDACTED));
    }
    assert_eq!(
        Redactor::new().redact("DB_PASSWORD=letmein\0HOME=/"),
        "DB_PASSWORD=[REDACTED]\0HOME=/"
    );
}

#[test]
fn json_has_the_same_forms() {
    let value = |password: &str| {
        json!({
            "argv": ["docker", "login", "-p", password],
            "parameters": [{ "ParameterKey": "DbPassword", "ParameterValue": password }],
            "APP_SECRET_EU": password,
            "token_count": 12,
        })
    };
    assert_eq!(Redactor::new().redact_json(&value(&passwords()[0])), value(REDACTED));
    let manifest = json!({ "kind": "Secret", "data": { "first": "eA==" } });
    assert_eq!(
        Redactor::new().redact_json(&manifest),
        json!({ "kind": "Secret", "data": REDACTED })
    );
}
