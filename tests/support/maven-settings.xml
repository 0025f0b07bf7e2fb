<settings>
  <mirrors>
    <!-- Hudi's POMs name other repositories. Only Central may be asked. -->
    <mirror>
      <id>central-only</id>
      <mirrorOf>*,!central</mirrorOf>
      <url>file:///dev/null</url>
      <blocked>true</blocked>
    </mirror>
  </mirrors>
</settings>
