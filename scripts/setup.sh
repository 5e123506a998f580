# Sourced by the other scripts: goes to the root, and puts Node and the npm packages in place.
cd "$(dirname "${BASH_SOURCE[0]}")/.."
node_folder=$(scripts/node-path)
export PATH=$node_folder:$PATH
if ! cmp -s package-lock.json node_modules/.installed-lock.json; then
  npm ci --ignore-scripts --no-audit --no-fund
  cp package-lock.json node_modules/.installed-lock.json
fi
