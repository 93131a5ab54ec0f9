// Light or dark: the system's choice, until the reader makes another.

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

/** Storage may be forbidden, and then a choice lasts only for this visit. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function startTheme() {
  let choice = withStorage((storage) => storage.getItem("viewvault-theme"));
  const isDark = () => (choice ? choice === "dark" : systemIsDark.matches);
  function apply() {
    document.documentElement.style.colorScheme = choice ?? "";
    byId("theme").setAttribute("aria-pressed", isDark());
  }
  byId("theme").addEventListener("click", () => {
    choice = isDark() ? "light" : "dark";
    withStorage((storage) => storage.setItem("viewvault-theme", choice));
    apply();
  });
  systemIsDark.addEventListener("change", apply);
  apply();
}
