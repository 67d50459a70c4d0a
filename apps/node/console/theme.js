// Chooses light or dark. A classic script, so that it runs before the first paint.
"use strict";
{
  const KEY = "hh.theme";
  const system = matchMedia("(prefers-color-scheme: dark)");
  const systemTheme = () => (system.matches ? "dark" : "light");
  const apply = () => {
    document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? systemTheme();
  };

  addEventListener("toggletheme", () => {
    const wanted = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
    // Toggling back to the system's theme follows the system again, so two states are enough.
    if (wanted === systemTheme()) localStorage.removeItem(KEY);
    else localStorage.setItem(KEY, wanted);
    apply();
  });
  addEventListener("storage", apply);
  system.addEventListener("change", apply);
  apply();
}
